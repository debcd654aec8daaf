// Package ensembles runs brokers on ZooKeepers that somebody else has set up: other versions, other
// shapes, authentication and limits.
package ensembles

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/test/harness"
)

var full = flag.Bool("full", false, "also run the tests of make test-servers and make test-sasl")

func TestMain(m *testing.M) { harness.Main(m) }

const root = "/locks"

var must = harness.Must

func slow(t *testing.T) {
	t.Helper()
	if !*full {
		t.Skip("it needs -full")
	}
}

func connect(t *testing.T, brokers ...*harness.Broker) *lockbroker.Client {
	t.Helper()
	var addrs []string
	for _, b := range brokers {
		addrs = append(addrs, b.Addr())
	}
	client, err := lockbroker.New(lockbroker.Options{Address: strings.Join(addrs, ","), IgnoreEnvironment: true, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	t.Cleanup(cancel)
	return ctx
}

// holdMany asks for all the locks at once.
func holdMany(t *testing.T, client *lockbroker.Client, prefix string, count int, options ...lockbroker.Option) []*lockbroker.Lease {
	t.Helper()
	leases, ctx := make([]*lockbroker.Lease, count), patient(t)
	var all errgroup.Group
	for i := range leases {
		all.Go(func() (err error) {
			leases[i], err = client.Acquire(ctx, fmt.Sprint(prefix, i), options...)
			return err
		})
	}
	must(t, all.Wait())
	return leases
}

// stillHeld asks ZooKeeper too, through a broker.
func stillHeld(t *testing.T, client *lockbroker.Client, leases ...*lockbroker.Lease) {
	t.Helper()
	for _, lease := range leases {
		must(t, lease.Err())
		state, err := client.Inspect(patient(t), lease.Name())
		must(t, err)
		if holders := state.GetHolders(); len(holders) != 1 || holders[0].GetFencingToken() != lease.Token() {
			t.Fatalf("%s, with the token %d, has the holders %v", lease.Name(), lease.Token(), holders)
		}
	}
}

func awaitLog(t *testing.T, broker *harness.Broker, text string) {
	t.Helper()
	harness.Eventually(t, "the log to say "+text, func() bool { return strings.Contains(broker.Stderr(), text) })
}

// refused expects a broker to stay out of service, and doctor to fail, both with the reason.
func refused(t *testing.T, reason, zookeeper string, flags ...string) *harness.Broker {
	t.Helper()
	broker := harness.StartBroker(t, append([]string{"serve", "--zookeeper", zookeeper, "--root", root}, flags...)...)
	awaitLog(t, broker, reason)
	harness.Equal(t, "whether it is serving", harness.Serving(broker.Addr()), false)
	doctor(t, 1, zookeeper, flags...).says(reason)
	broker.Kill()
	return broker
}

type output struct {
	t    *testing.T
	text string
}

func doctor(t *testing.T, exit int, zookeeper string, flags ...string) output {
	t.Helper()
	return run(t, exit, append([]string{"doctor", "--zookeeper", zookeeper, "--root", root}, flags...)...)
}

func run(t *testing.T, exit int, args ...string) output {
	t.Helper()
	p := harness.StartProcess(t, harness.Command{Path: harness.Binary(t), Args: args})
	code, err := p.Wait()
	must(t, err)
	harness.Equal(t, "the exit code", code, exit)
	return output{t, strings.Join(strings.Fields(p.Stdout()+p.Stderr()), " ")}
}

func (o output) says(parts ...string) output {
	o.t.Helper()
	for _, part := range parts {
		if !strings.Contains(o.text, part) {
			o.t.Fatalf("the output lacks %q", part)
		}
	}
	return o
}

func (o output) hides(secret string) {
	o.t.Helper()
	if strings.Contains(o.text, secret) {
		o.t.Fatalf("the output has %q", secret)
	}
}

// site is two brokers under load, with locks that must outlast whatever happens.
type site struct {
	t       *testing.T
	brokers [2]*harness.Broker
	client  *lockbroker.Client
	held    []*lockbroker.Lease
	grants  atomic.Int64
}

func startSite(t *testing.T, zookeeper string, flags ...string) *site {
	t.Helper()
	s := &site{t: t}
	for i := range s.brokers {
		s.brokers[i] = harness.StartServe(t, zookeeper, root, flags...)
	}
	s.client = connect(t, s.brokers[:]...)
	s.held = holdMany(t, s.client, "held/", 20)
	ctx, stop := context.WithCancel(t.Context())
	var (
		workers   sync.WaitGroup
		inside    atomic.Int32
		lastToken atomic.Int64
	)
	for i := range 4 {
		client := connect(t, s.brokers[i%2])
		workers.Go(func() {
			for ctx.Err() == nil {
				// A client with one broker may lose its lock or its turn while that broker restarts.
				_ = client.Do(ctx, "contended", func(_ context.Context, lease *lockbroker.Lease) error {
					if inside.Add(1) > 1 || lastToken.Swap(lease.Token()) >= lease.Token() {
						t.Errorf("the grant with the token %d overlaps another, or does not follow it", lease.Token())
					}
					time.Sleep(2 * time.Millisecond)
					inside.Add(-1)
					s.grants.Add(1)
					return nil
				})
			}
		})
	}
	t.Cleanup(func() {
		stop()
		workers.Wait()
	})
	s.check()
	return s
}

func (s *site) check() {
	s.t.Helper()
	before := s.grants.Load()
	harness.Eventually(s.t, "the load to go on", func() bool { return s.grants.Load() > before+50 })
	for _, b := range s.brokers {
		must(s.t, b.AwaitServing())
	}
	stillHeld(s.t, s.client, s.held...)
}

// restartBrokers makes every lease resume.
func (s *site) restartBrokers() {
	s.t.Helper()
	for _, b := range s.brokers {
		_, err := b.Terminate()
		must(s.t, err)
		must(s.t, b.Restart())
		s.check()
	}
}

func (s *site) restartLeader(ensemble *harness.ZooKeeper) {
	s.t.Helper()
	leader, err := ensemble.Leader()
	must(s.t, err)
	must(s.t, leader.Restart())
	must(s.t, ensemble.AwaitServing())
	s.check()
}

// rideOut ends by waiting until no promise from before can be what holds the locks.
func (s *site) rideOut(ensemble *harness.ZooKeeper) {
	s.t.Helper()
	s.restartBrokers()
	s.restartLeader(ensemble)
	s.outlastPromises()
}

func (s *site) outlastPromises() {
	s.t.Helper()
	time.Sleep(lockbroker.DefaultTTL)
	s.check()
}
