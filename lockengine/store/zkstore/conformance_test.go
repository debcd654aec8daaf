package zkstore

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/lockbroker/lockbroker/lockengine/store/storetest"
	"github.com/lockbroker/lockbroker/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func newStore(t *testing.T, config Config, servers ...string) *Store {
	t.Helper()
	config.Servers = servers
	if config.SessionTimeout == 0 {
		config.SessionTimeout = time.Minute
	}
	s, err := New(config)
	must(t, err)
	return s
}

var must = harness.Must

// proxied is a session behind its own proxy.
type proxied struct {
	*storetest.Client
	*harness.Proxy
	t *testing.T
}

func connect(t *testing.T, config Config) proxied {
	t.Helper()
	proxy := harness.StartProxy(t, harness.SharedZooKeeper(t).Addr())
	return proxied{storetest.Connect(t, newStore(t, config, proxy.Addr())), proxy, t}
}

func (p proxied) Break() {
	p.Refuse()
	p.Reset()
}

func (p proxied) Mend() { p.Heal() }

// Expire saves waiting for the timeout: it repeats the client's next handshake on a connection of
// its own, and closes the session there.
func (p proxied) Expire() {
	ended := make(chan error, 1)
	server := harness.SharedZooKeeper(p.t).Addr()
	p.Tap(func(handshake []byte) {
		p.Tap(nil)
		ended <- closeSession(server, handshake)
	})
	p.Reset()
	must(p.t, <-ended)
}

func closeSession(server string, handshake []byte) error {
	conn, err := net.Dial("tcp", server)
	if err != nil {
		return err
	}
	defer conn.Close()
	var length int32
	if _, err := io.Copy(conn, bytes.NewReader(handshake)); err != nil {
		return err
	}
	if err := binary.Read(conn, binary.BigEndian, &length); err != nil {
		return err
	}
	if err := binary.Write(conn, binary.BigEndian, []int32{8, 1, opClose}); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, conn)
	return err
}

// checkLeaks must come before the test opens anything.
func checkLeaks(t *testing.T) {
	harness.SharedZooKeeper(t)
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() {
		var leaked error
		if harness.Poll("goroutines to end", func() (bool, error) {
			leaked = goleak.Find(before)
			return leaked == nil, nil
		}) != nil {
			t.Error(leaked)
		}
	})
}

func TestConformance(t *testing.T) {
	checkLeaks(t)
	storetest.Run(t, storetest.Backend{
		Root: func(t *testing.T) string { return harness.UniqueRoot(t) },
		Connect: func(t *testing.T) (*storetest.Client, storetest.Link) {
			p := connect(t, Config{})
			return p.Client, p
		},
	})
}
