// Package interop tests brokers against real Curator, kazoo and go-zookeeper processes that lock
// the same directory.
package interop

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/test/harness"
	"github.com/lockbroker/lockbroker/test/interop/peers"
)

func TestMain(m *testing.M) { harness.Main(m) }

const name = "legacy/orders/7"

var must = harness.Must

// world is two brokers that share the names under legacy/.
type world struct {
	zookeeper   *harness.ZooKeeper
	root, locks string
	brokers     [2]*harness.Broker
	client      *lockbroker.Client
}

func startWorld(t *testing.T) *world {
	t.Helper()
	w := &world{zookeeper: harness.SharedZooKeeper(t), root: harness.UniqueRoot(t), locks: harness.UniqueRoot(t)}
	for i := range w.brokers {
		w.brokers[i] = harness.StartServe(t, w.zookeeper.Addr(), w.root, "--share", "legacy/="+w.locks, "--session-timeout", "8s")
	}
	w.client = connect(t, w.brokers[0].Addr()+","+w.brokers[1].Addr())
	return w
}

func connect(t *testing.T, address string) *lockbroker.Client {
	t.Helper()
	client, err := lockbroker.New(lockbroker.Options{Address: address, TTL: 4 * time.Second, IgnoreEnvironment: true})
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func (w *world) awaitWaiters(t *testing.T, count uint32) *lockbroker.LockState {
	t.Helper()
	var state *lockbroker.LockState
	harness.EventuallyEqual(t, "waiters", count, func() uint32 {
		state, _ = w.client.Inspect(t.Context(), name)
		return state.GetWaiterCount()
	})
	return state
}

// peer is a process that reads lock, unlock or increment from a line, and echoes it when done.
type peer struct {
	commands io.Writer
	done     chan string
}

func (w *world) startPeer(t *testing.T, library, counter string) *peer {
	t.Helper()
	_, err := harness.Prepare("test/interop/peers/run.sh", library)
	must(t, err)
	cmd := exec.CommandContext(t.Context(), "peers/run.sh", library, w.zookeeper.Addr(), w.locks+"/orders/7", counter)
	cmd.Stderr, cmd.SysProcAttr = t.Output(), harness.DieWithParent(syscall.SIGKILL)
	commands, err := cmd.StdinPipe()
	must(t, err)
	echoes, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	p := &peer{commands: commands, done: make(chan string, 8)}
	go func() {
		defer close(p.done)
		for lines := bufio.NewScanner(echoes); lines.Scan(); {
			p.done <- lines.Text()
		}
	}()
	return p
}

func (p *peer) start(command string) { _, _ = fmt.Fprintln(p.commands, command) }

func (p *peer) await(command string) error {
	select {
	case echo := <-p.done:
		if echo != command {
			return fmt.Errorf("the peer said %q for %s", echo, command)
		}
		return nil
	case <-time.After(harness.Patience):
		return fmt.Errorf("the peer did not %s", command)
	}
}

func (p *peer) do(commands ...string) (err error) {
	for _, command := range commands {
		if p.start(command); err == nil {
			err = p.await(command)
		}
	}
	return err
}

func TestOtherLibraries(t *testing.T) {
	for _, library := range []string{"curator", "kazoo", "gozk"} {
		t.Run(library, func(t *testing.T) {
			t.Parallel()
			w, counter := startWorld(t), filepath.Join(t.TempDir(), "counter")
			p := w.startPeer(t, library, counter)
			w.checkOrder(t, p)
			w.checkDurable(t, p)
			w.checkCounter(t, p, counter)
		})
	}
}

// checkDurable has the peer wait for a lease whose znodes are persistent.
func (w *world) checkDurable(t *testing.T, p *peer) {
	t.Helper()
	lease, err := w.client.Acquire(t.Context(), name, lockbroker.WithTTL(time.Minute))
	must(t, err)
	p.start("lock")
	if state := w.awaitWaiters(t, 1); state.GetHolders()[0].GetExpiresIn() == nil || len(p.done) > 0 {
		t.Fatalf("the peer does not wait for a durable lease: %v", state)
	}
	must(t, lease.Release())
	must(t, p.await("lock"))
	must(t, p.do("unlock"))
}

// checkOrder goes through peer, broker, peer, broker, with a resume of the holder and the waiter.
func (w *world) checkOrder(t *testing.T, p *peer) {
	t.Helper()
	leases := make(chan *lockbroker.Lease, 2)
	acquire := func() {
		lease, err := w.client.Acquire(t.Context(), name)
		if err != nil {
			t.Error(err)
		}
		leases <- lease
	}
	must(t, p.do("lock"))
	if _, err := w.client.TryAcquire(t.Context(), name); !errors.Is(err, lockbroker.ErrBusy) {
		t.Fatalf("a try against the peer's lock: %v", err)
	}
	if _, err := w.client.Revoke(t.Context(), name, 0); !errors.Is(err, lockbroker.ErrMismatch) {
		t.Fatalf("revoking the peer's lock: %v", err)
	}
	go acquire()
	if state := w.awaitWaiters(t, 1); !state.GetHolders()[0].GetForeign() {
		t.Fatalf("the peer does not show as the holder: %v", state)
	}
	must(t, p.do("unlock"))
	first := <-leases

	p.start("lock")
	w.awaitWaiters(t, 1)
	go acquire()
	before := w.awaitWaiters(t, 2)
	w.restartBrokers(t)
	harness.Eventually(t, "both to resume", func() bool {
		now := w.awaitWaiters(t, 2)
		return now.GetHolders()[0].GetZnode() != before.GetHolders()[0].GetZnode() &&
			now.GetWaiters()[1].GetZnode() != before.GetWaiters()[1].GetZnode()
	})
	time.Sleep(200 * time.Millisecond)
	if len(p.done) > 0 || len(leases) > 0 || !first.Held() {
		t.Fatal("the resume moved the lock")
	}

	must(t, first.Release())
	must(t, p.await("lock"))
	time.Sleep(200 * time.Millisecond)
	if len(leases) > 0 {
		t.Fatal("the broker's waiter passed the peer")
	}
	must(t, p.do("unlock"))
	second := <-leases
	if second.Token() <= first.Token() {
		t.Fatalf("token %d follows %d", second.Token(), first.Token())
	}
	must(t, second.Release())
}

func (w *world) restartBrokers(t *testing.T) {
	t.Helper()
	for _, broker := range w.brokers {
		must(t, broker.Restart())
		must(t, broker.AwaitServing())
	}
}

func (w *world) checkCounter(t *testing.T, p *peer, counter string) {
	t.Helper()
	must(t, os.WriteFile(counter, []byte("0"), 0o600))
	var byPeer, byBroker atomic.Int64
	var stop atomic.Bool
	var workers sync.WaitGroup
	workers.Go(func() {
		for !stop.Load() {
			if err := p.do("lock", "increment", "unlock"); err != nil {
				t.Error(err)
				return
			}
			byPeer.Add(1)
		}
	})
	for range 3 {
		workers.Go(func() {
			for !stop.Load() {
				err := w.client.Do(t.Context(), name, func(context.Context, *lockbroker.Lease) error {
					byBroker.Add(1)
					return peers.Increment(counter)
				})
				// A release that meets the kill is not confirmed.
				if err != nil && !errors.Is(err, lockbroker.ErrUnavailable) {
					t.Error(err)
					return
				}
			}
		})
	}
	progress := func() {
		peer, broker := byPeer.Load(), byBroker.Load()
		harness.Eventually(t, "both sides to count", func() bool { return byPeer.Load() > peer+30 && byBroker.Load() > broker+30 })
	}
	progress()
	w.restartBrokers(t)
	progress()
	stop.Store(true)
	workers.Wait()
	text, err := os.ReadFile(counter)
	must(t, err)
	if want := strconv.FormatInt(byPeer.Load()+byBroker.Load(), 10); string(text) != want {
		t.Fatalf("the counter is %s after %s increments", text, want)
	}
}

func expectRefusal(t *testing.T, err, kind error, reason string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), reason) {
		t.Errorf("got %v, want %v with %q", err, kind, reason)
	}
}
