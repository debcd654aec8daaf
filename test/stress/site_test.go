package stress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

const (
	// ttl is the default. A lease that is still held this long after a flood has survived it.
	ttl = 10 * time.Second

	memoryBase, memoryPerRequest = 500 << 20, 10 << 10
	slowestAcquire               = time.Second
)

// Java's optimising compiler is left off, as for three new servers it would take a core throughout a flood.
var ensemble = harness.ZooKeeperOptions{Nodes: 3, TickTime: 2 * time.Second, SyncLimit: 5, Fsync: true}

// site is brokers with default settings on one root, and a bystander.
type site struct {
	t         *testing.T
	zookeeper *harness.ZooKeeper
	// via is the address at which brokers reach ZooKeeper.
	via, root string
	// requests is the most that the flood has at once, which sets the memory cap.
	requests  int
	brokers   []*broker
	bystander *harness.Process
	lost      atomic.Int64
}

func newSite(t *testing.T, requests int) *site {
	s := &site{t: t, root: harness.UniqueRoot(t), requests: requests}
	if *full {
		s.zookeeper, s.root = harness.StartZooKeeper(t, ensemble), "/lockbroker"
	} else {
		s.zookeeper = harness.SharedZooKeeper(t)
	}
	s.via = s.zookeeper.Addr()
	return s
}

// oneBroker is the usual site.
func oneBroker(t *testing.T, requests int, flags ...string) (*site, *broker) {
	s := newSite(t, requests)
	b := s.serve(harness.FreeAddr(), flags...)
	s.standBy(b.Addr())
	return s, b
}

type broker struct {
	*harness.Broker
	t     *testing.T
	admin string
	peak  atomic.Int64
}

func (s *site) serve(address string, flags ...string) *broker {
	b := &broker{t: s.t, admin: harness.FreeAddr()}
	b.Broker = harness.StartServe(s.t, s.via, s.root, append(flags, "--listen", address, "--admin-listen", b.admin, "--pprof")...)
	s.brokers = append(s.brokers, b)
	if *full {
		go b.capMemory(int64(memoryBase + memoryPerRequest*s.requests))
	}
	return b
}

// capMemory kills a broker that passes its cap, as a container's limit would.
func (b *broker) capMemory(limit int64) {
	for ; b.Running(); time.Sleep(100 * time.Millisecond) {
		peak, _ := harness.StatusKiB(b.Pid(), "VmHWM")
		if b.peak.Store(max(b.peak.Load(), int64(peak)<<10)); b.peak.Load() > limit {
			b.t.Errorf("a broker has passed its cap of %d MiB", limit>>20)
			b.Kill()
		}
	}
}

func (b *broker) get(path string) []byte {
	response, err := http.Get("http://" + b.admin + path)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return body
}

func (b *broker) metric(name string) float64 {
	b.t.Helper()
	_, rest, _ := strings.Cut(string(b.get("/metrics")), "\n"+name+" ")
	var value float64
	if _, err := fmt.Sscan(rest, &value); err != nil {
		b.t.Fatalf("%s: %v", name, err)
	}
	return value
}

// awaitMetric returns how long it took.
func (b *broker) awaitMetric(name string, want int) time.Duration {
	b.t.Helper()
	start := time.Now()
	harness.EventuallyEqual(b.t, name, want, func() int {
		time.Sleep(50 * time.Millisecond)
		return int(b.metric(name))
	})
	return since(start)
}

// profile keeps a CPU profile of the next seconds, if that was asked for.
func (b *broker) profile(seconds int) {
	if *profiling != "" {
		path := filepath.Join(*profiling, strings.ReplaceAll(b.t.Name(), "/", "-")+".pprof")
		go func() { _ = os.WriteFile(path, b.get(fmt.Sprint("/debug/pprof/profile?seconds=", seconds)), 0o600) }()
	}
}

func (s *site) standBy(address string) { s.bystander = startChild(s.t, childJob{Address: address}) }

func (s *site) client(address string, options ...grpc.DialOption) *lockbroker.Client {
	client, err := lockbroker.New(lockbroker.Options{Address: address, DialOptions: options, Logger: slog.New(slog.DiscardHandler)})
	must(s.t, err)
	s.t.Cleanup(func() { _ = client.Close() })
	return client
}

func (s *site) stubs(address string) pb.LockServiceClient {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return pb.NewLockServiceClient(conn)
}

// keep counts a lease's loss, and passes a failure to get it on.
func (s *site) keep(lease *lockbroker.Lease, err error) error {
	if err == nil {
		context.AfterFunc(lease.Context(), func() {
			if errors.Is(lease.Err(), lockbroker.ErrLost) && s.t.Context().Err() == nil && s.lost.Add(1)%100 == 1 {
				s.t.Log(lease.Err())
			}
		})
	}
	return err
}

// each makes n calls, so many at a time, and fails the test if one fails.
func (s *site) each(n, atOnce int, call func(i int) error) {
	s.t.Helper()
	var calls errgroup.Group
	calls.SetLimit(atOnce)
	for i := range n {
		calls.Go(func() error { return call(i) })
	}
	must(s.t, calls.Wait())
}

// within judges a time, in a full run.
func (s *site) within(what string, took, limit time.Duration) {
	s.t.Helper()
	if s.t.Logf("%s: %v", what, took); *full && took > limit {
		s.t.Errorf("%s took over %v", what, limit)
	}
}

// judge ends every flood.
func (s *site) judge() {
	s.t.Helper()
	if *full {
		time.Sleep(ttl)
	}
	lines := func() []string { return strings.Fields(s.bystander.Stdout()) }
	before := len(lines())
	harness.Eventually(s.t, "the bystander's next acquire", func() bool { return len(lines()) > before+1 || !s.bystander.Running() })
	if !s.bystander.Running() {
		s.t.Fatalf("the bystander has failed: %s", s.bystander.Stderr())
	}
	slowest, err := time.ParseDuration(lines()[before])
	must(s.t, err)
	s.within("the bystander's slowest acquire", slowest.Round(time.Millisecond), slowestAcquire)
	if lost := s.lost.Load(); lost > 0 {
		s.t.Errorf("%d granted leases were lost", lost)
	}
	for _, b := range s.brokers {
		if b.Running() {
			s.t.Logf("a broker's peak memory: %d MiB; its longest task: %.0f ms", b.peak.Load()>>20, 1000*b.metric("lockbroker_loop_longest_task_seconds"))
		}
	}
}

func since(start time.Time) time.Duration { return time.Since(start).Round(10 * time.Millisecond) }
