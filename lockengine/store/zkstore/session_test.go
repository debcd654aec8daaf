package zkstore

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/store"
	"github.com/lockbroker/lockbroker/lockengine/store/storetest"
	"github.com/lockbroker/lockbroker/test/harness"
)

// countFrames counts the requests that a client sends from now on and that match.
func (p proxied) countFrames(matches func(opcode int32, frame []byte) bool) *atomic.Int32 {
	var count atomic.Int32
	var stream []byte
	p.Tap(func(chunk []byte) {
		stream = append(stream, chunk...)
		for len(stream) >= 4 && len(stream) >= 4+int(binary.BigEndian.Uint32(stream)) {
			frame := stream[4 : 4+binary.BigEndian.Uint32(stream)]
			if matches(int32(binary.BigEndian.Uint32(frame[4:])), frame) {
				count.Add(1)
			}
			stream = stream[4+len(frame):]
		}
	})
	return &count
}

func TestTimeoutIsWhatTheServerGranted(t *testing.T) {
	if got := connect(t, Config{SessionTimeout: time.Hour}).Handshake().Timeout; got != time.Minute {
		t.Errorf("got %v, want the server's limit of a minute", got)
	}
}

func TestSilentCutIsNoticedEarly(t *testing.T) {
	const timeout = 10 * time.Second
	for name, call := range map[string]func(proxied) error{
		"read":  func(p proxied) error { _, err := p.Get("/"); return err },
		"write": func(p proxied) error { _, err := p.Multi(storetest.Delete("/missing")); return err },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := connect(t, Config{SessionTimeout: timeout})
			p.Cut()
			start := time.Now()
			if err := call(p); !errors.Is(err, store.ErrDisconnected) {
				t.Fatalf("got %v", err)
			}
			if took := time.Since(start); took < timeout/5 || took > timeout/2 {
				t.Errorf("it took %v, want about %v", took, timeout/5)
			}
			p.Heal()
			p.Expect(storetest.Disconnected, storetest.Connected)
		})
	}
}

func TestCommittedWriteWithALostReplyFails(t *testing.T) {
	checkLeaks(t)
	root := harness.UniqueRoot(t)
	p, other := connect(t, Config{}), connect(t, Config{})
	p.CutReplies()
	p.Loop.Do(func() {
		p.Session.Multi([]store.Op{storetest.Ephemeral(root)}, func(_ []store.Result, err error) { p.Note(err.Error()) })
	})
	harness.Eventually(t, "the commit", func() bool { _, err := other.Get(root); return err == nil })
	p.Reset()
	p.Heal()
	p.Expect(storetest.Disconnected, store.ErrDisconnected.Error(), storetest.Connected)
	if p.Read(root).Stat.Owner != p.Handshake().SessionID {
		t.Error("the znode is not the session's")
	}
}

func TestNoSecondSessionAfterExpiry(t *testing.T) {
	checkLeaks(t)
	p := connect(t, Config{})
	p.Expire()
	p.Expect(storetest.Expired)
	sent := p.countFrames(func(int32, []byte) bool { return true })
	awaitLibraryEnd(t)
	if sent.Load() > 0 {
		t.Error("it shook hands again")
	}
}

func TestAbandonNeverSendsAClose(t *testing.T) {
	checkLeaks(t)
	p := connect(t, Config{})
	closes := p.countFrames(func(opcode int32, _ []byte) bool { return opcode == opClose })
	p.Loop.Do(p.Session.Abandon)
	awaitLibraryEnd(t)
	harness.EventuallyEqual(t, "connections", 0, p.Connections)
	if closes.Load() > 0 {
		t.Error("it sent a close")
	}
}

func awaitLibraryEnd(t *testing.T) {
	t.Helper()
	harness.Eventually(t, "the library's goroutines to end", func() bool {
		stacks := make([]byte, 1<<20)
		return !strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), "go-zookeeper/zk")
	})
}

func TestCloseEndsWithoutAServer(t *testing.T) {
	checkLeaks(t)
	cut := connect(t, Config{SessionTimeout: 5 * time.Second})
	cut.Cut()
	cut.Client.Close()

	never := storetest.Dial(t, newStore(t, Config{}, harness.FreeAddr()))
	never.Expect(storetest.Disconnected)
	if cause := never.Cause().Error(); !strings.Contains(cause, "connection refused") {
		t.Errorf("the cause is %q", cause)
	}
	never.Close()
}

func TestOneServerWatchHoweverManySubscribers(t *testing.T) {
	root := harness.UniqueRoot(t)
	p := connect(t, Config{})
	p.Commit(storetest.Ephemeral(root))
	set := p.countFrames(func(opcode int32, frame []byte) bool { return opcode == opGetData && frame[len(frame)-1] == 1 })
	for range 50 {
		cancel, err := p.Watch(root, "root")
		must(t, err)
		cancel()
	}
	if set.Load() != 1 {
		t.Errorf("it set %d watches", set.Load())
	}
}

// The library would set them again from a list of its own, in requests of 128 KiB.
func TestWatchesEndWithTheirConnection(t *testing.T) {
	const opSetWatches = 101
	root := harness.UniqueRoot(t)
	p := connect(t, Config{})
	p.Commit(storetest.Ephemeral(root))
	_, err := p.Watch(root, "root")
	must(t, err)
	harness.Equal(t, "the server's watches", len(harness.SharedZooKeeper(t).Watches(t, root)), 1)
	setAgain := p.countFrames(func(opcode int32, _ []byte) bool { return opcode == opSetWatches })
	p.Reset()
	p.Expect(storetest.Disconnected, "root changed", storetest.Connected)
	p.Read(root)
	harness.EventuallyEqual(t, "the server's watches", 0, func() int { return len(harness.SharedZooKeeper(t).Watches(t, root)) })
	harness.Equal(t, "the requests that set them again", setAgain.Load(), 0)
}

func TestFirstWatchIsNotDelayed(t *testing.T) {
	quickest := time.Hour
	for range 10 {
		p := connect(t, Config{})
		start := time.Now()
		_, err := p.Watch("/", "top")
		must(t, err)
		quickest = min(quickest, time.Since(start))
	}
	if quickest > 50*time.Millisecond {
		t.Errorf("the quickest first watch took %v", quickest)
	}
}

func TestFloodOfReadsDelaysNoWrite(t *testing.T) {
	checkLeaks(t)
	const reads = 100_000
	p := connect(t, Config{})
	idle := runtime.NumGoroutine()
	answered, failed := 0, 0
	p.Loop.Do(func() {
		for i := range reads {
			p.Session.Get(fmt.Sprint("/missing-", i), func(_ store.Node, err error) {
				if answered++; errors.Is(err, store.ErrDisconnected) {
					failed++
				}
			})
		}
		p.Session.Multi([]store.Op{storetest.Delete("/missing")}, func([]store.Result, error) {
			p.Note(fmt.Sprint("most reads came later: ", answered < reads/2))
		})
	})
	if grown := runtime.NumGoroutine() - idle; grown > 2*maxReadsInFlight {
		t.Errorf("%d more goroutines", grown)
	}
	p.Expect("most reads came later: true")
	p.Reset()
	p.Expect(storetest.Disconnected, storetest.Connected)
	p.Read("/")
	p.Loop.Do(func() {
		if answered != reads || failed == 0 {
			t.Errorf("%d reads were answered, of which %d failed", answered, failed)
		}
	})
}

func TestOversizedMultiIsRefusedAndTheLargestIsNot(t *testing.T) {
	root := harness.UniqueRoot(t)
	p := connect(t, Config{})
	largest := storetest.Ephemeral(root)
	largest.Data = make([]byte, store.DefaultMaxRequest-100-len(root))
	if _, err := p.Multi(largest, storetest.Delete(root)); !errors.Is(err, store.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	p.Commit(largest)
	p.ExpectNothing()
}

func listen(t *testing.T, serve func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(t.Context(), func() { _ = conn.Close() })
			go serve(conn)
		}
	}()
	return listener.Addr().String()
}

func TestBadServersAreNamed(t *testing.T) {
	for want, serve := range map[string]func(net.Conn){
		"handshake timed out": func(net.Conn) {},
		"not ZooKeeper's":     func(conn net.Conn) { _, _ = fmt.Fprint(conn, "HTTP/1.1 400 Bad Request\r\n\r\n") },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			server := listen(t, serve)
			c := storetest.Dial(t, newStore(t, Config{SessionTimeout: 10 * time.Second}, server))
			c.Expect(storetest.Disconnected)
			if cause := c.Cause().Error(); !strings.Contains(cause, want) || !strings.Contains(cause, server) {
				t.Errorf("the cause is %q", cause)
			}
		})
	}
}

func TestEveryServerIsTriedAndLookedUpAnew(t *testing.T) {
	_, port, err := net.SplitHostPort(harness.SharedZooKeeper(t).Addr())
	must(t, err)
	s := newStore(t, Config{}, "unknown.invalid", harness.FreeAddr(), "late.invalid:"+port)
	lookups := 0
	s.config.lookupHost = func(_ context.Context, host string) ([]string, error) {
		if host == "late.invalid" {
			lookups++
		}
		if host == "127.0.0.1" || host == "late.invalid" && lookups > 2 {
			return []string{"127.0.0.1"}, nil
		}
		return nil, errors.New("no such host")
	}
	storetest.Connect(t, s)
}

func TestReconnectIsQuick(t *testing.T) {
	p := connect(t, Config{})
	quickest := time.Hour
	for range 5 {
		start := time.Now()
		p.Reset()
		p.Expect(storetest.Disconnected, storetest.Connected)
		quickest = min(quickest, time.Since(start))
	}
	if quickest > 500*time.Millisecond {
		t.Errorf("the quickest reconnect took %v", quickest)
	}
}
