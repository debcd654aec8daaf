package gosdk

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

// network stands between a client and its fakes.
type network struct {
	routes sync.Map // from what is dialled to a fake's address; without one, dialling fails
	conns  chan *spyConn
}

func newNetwork() *network { return &network{conns: make(chan *spyConn, 100)} }

func (n *network) dial(ctx context.Context, network, target string) (net.Conn, error) {
	route, ok := n.routes.Load(target)
	if !ok {
		return nil, errors.New("nobody home")
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, route.(string))
	if err != nil {
		return nil, err
	}
	spy := &spyConn{Conn: conn, closed: make(chan struct{})}
	n.conns <- spy
	return spy, nil
}

type spyConn struct {
	net.Conn
	dead   atomic.Bool
	closed chan struct{}
	once   sync.Once
}

func (c *spyConn) Write(p []byte) (int, error) {
	if c.dead.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func (c *spyConn) Close() error {
	c.once.Do(func() { close(c.closed) })
	return c.Conn.Close()
}

// acceptResume grants a resume of first, which must be a holder's.
func (f *fake) acceptResume(first *pb.AcquireRequest) *call {
	f.t.Helper()
	c, request := f.acceptAcquire()
	wantEqual(f.t, string(request.GetLeaseId()), string(first.GetLeaseId()))
	wantEqual(f.t, string(request.GetResume().GetTicket()), "ticket")
	wantEqual(f.t, request.GetFreeOnClose(), strings.HasPrefix(f.addr, "unix:"))
	c.grant(request)
	return c
}

func TestNoBrokerNamesTheAddressesAndIsNotRemembered(t *testing.T) {
	n := newNetwork()
	client := connect(t, lockbroker.Options{Address: "127.0.0.1:1, unix:///nowhere", Dialer: n.dial})
	for _, err := range []error{await(t, acquire(t.Context(), client)).err, client.Health(t.Context())} {
		for _, want := range []string{"127.0.0.1:1: ", "unix:///nowhere: ", "nobody home"} {
			if !strings.Contains(wantKind(t, err, lockbroker.ErrUnavailable).Message, want) {
				t.Errorf("no %q in %v", want, err)
			}
		}
	}

	f := startUnixFake(t)
	n.routes.Store("/nowhere", strings.TrimPrefix(f.addr, "unix://"))
	lease, c, _ := f.hold(client)
	must(t, c.release(lease))
}

func TestMoveTakesLaterRequestsAlong(t *testing.T) {
	a, b := startUnixFake(t), startFake(t)
	a.health.Shutdown()
	client := connect(t, lockbroker.Options{Address: a.addr + "," + b.addr})
	lease, c, first := a.hold(client)
	wantEqual(t, first.GetFreeOnClose(), true)
	c.move()
	must(t, b.acceptResume(first).release(lease))

	lease, c, _ = b.hold(client)
	must(t, c.release(lease))
}

func TestOneNameStandsForSeveralBrokers(t *testing.T) {
	n, a, b := newNetwork(), startFake(t), startFake(t)
	// Whichever address is dialled first leads to a.
	var once sync.Once
	dial := func(ctx context.Context, network, target string) (net.Conn, error) {
		once.Do(func() { n.routes.Store(target, a.addr) })
		n.routes.LoadOrStore(target, b.addr)
		return n.dial(ctx, network, target)
	}
	lookup := func(context.Context, string) ([]string, error) { return []string{"127.0.0.2", "127.0.0.3"}, nil }
	lease, c, first := a.hold(connect(t, lockbroker.Options{Address: "brokers.test:5625", Dialer: dial, LookupHost: lookup}))
	c.move()
	must(t, b.acceptResume(first).release(lease))
}

func TestNameIsResolvedAgainAfterAFailure(t *testing.T) {
	t.Parallel()
	n, a, b := newNetwork(), startFake(t), startFake(t)
	var ip atomic.Value
	ip.Store("127.0.0.2")
	n.routes.Store("127.0.0.2:5625", a.addr)
	n.routes.Store("127.0.0.3:5625", b.addr)
	lookup := func(context.Context, string) ([]string, error) { return []string{ip.Load().(string)}, nil }
	lease, _, first := a.hold(connect(t, lockbroker.Options{Address: "brokers.test:5625", Dialer: n.dial, LookupHost: lookup}))
	ip.Store("127.0.0.3")
	n.routes.Delete("127.0.0.2:5625")
	a.server.Stop()
	must(t, b.acceptResume(first).release(lease))
}

func TestNewBrokerBehindANameGetsItsShare(t *testing.T) {
	t.Parallel()
	n, old, added := newNetwork(), startFake(t), startFake(t)
	ips := []string{"127.0.0.2", "127.0.0.3"}
	if harness.RankedName("x", ips[1]+":5625", ips[0]+":5625") != "x" {
		slices.Reverse(ips)
	}
	n.routes.Store(ips[0]+":5625", old.addr)
	n.routes.Store(ips[1]+":5625", added.addr)
	var lookups atomic.Int32
	lookup := func(context.Context, string) ([]string, error) { return ips[:min(lookups.Add(1), 2)], nil }
	client := connect(t, lockbroker.Options{Address: "brokers.test:5625", Dialer: n.dial, LookupHost: lookup})
	harness.Eventually(t, "a request to reach the new broker", func() bool {
		result := acquire(t.Context(), client)
		select {
		case c := <-old.calls:
			c.fail(pb.Reason_REASON_BUSY)
			await(t, result)
			return false
		case c := <-added.calls:
			c.fail(pb.Reason_REASON_BUSY)
			await(t, result)
			return true
		}
	})
}

func TestSilentConnectionIsReplaced(t *testing.T) {
	t.Parallel()
	n, f := newNetwork(), startFake(t)
	n.routes.Store(f.addr, f.addr)
	lease, _, first := f.hold(connect(t, lockbroker.Options{Address: f.addr, Dialer: n.dial}), lockbroker.WithTTL(8*time.Second))
	conn := await(t, n.conns)
	conn.dead.Store(true)
	must(t, f.acceptResume(first).release(lease))
	await(t, conn.closed)
}

func TestHolderWaitsForItsSidecarToRestart(t *testing.T) {
	f := startUnixFake(t)
	lease, _, first := f.hold(f.client())
	f.server.Stop()
	again := startFakeAt(t, "unix", strings.TrimPrefix(f.addr, "unix://"))
	again.addr = f.addr
	must(t, again.acceptResume(first).release(lease))
}

func TestSocketStaysOpenWhileItsLeaseIsHeld(t *testing.T) {
	t.Parallel()
	n, a, b := newNetwork(), startUnixFake(t), startFake(t)
	path := strings.TrimPrefix(a.addr, "unix://")
	n.routes.Store(path, path)
	n.routes.Store(b.addr, b.addr)
	client := connect(t, lockbroker.Options{Address: a.addr + "," + b.addr, Dialer: n.dial})
	lease, _, first := a.hold(client, lockbroker.WithTTL(8*time.Second))
	socket := await(t, n.conns)

	// The first broker goes silent, so the client gives up its connection.
	c := b.acceptResume(first)
	select {
	case <-socket.closed:
		t.Fatal("the socket closed, which frees the lock")
	case <-time.After(300 * time.Millisecond):
	}
	must(t, c.release(lease))
	await(t, socket.closed)
}
