package faults

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

// These tests have something go wrong between a broker and ZooKeeper, or in ZooKeeper.

// briefTTL is the longest that a brief session serves, so that its leases end with it.
var briefTTL = lockbroker.WithTTL(briefSession / 2)

func TestLostReplyToACreate(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ requests, names int }{{1, 1}, {24, 8}} {
		t.Run(fmt.Sprintf("%d requests in the Multi", test.requests), func(t *testing.T) {
			p := startPair(t, time.Minute)
			name := func(i int) string { return fmt.Sprint("victim-", i%test.names) }
			reach := func(name string) rawStream {
				stream := openRaw(t, p.troubled.Addr(), &pb.AcquireRequest{Name: name, Ttl: durationpb.New(time.Minute / 2)})
				must(t, stream.Send(&pb.AcquireRequest{Heartbeat: 1}))
				expect(t, stream, renewedEvent)
				return stream
			}

			// While one Multi is held up, the requests gather for the next.
			p.uplink.CutRequests()
			plug := reach("plug")
			var streams []rawStream
			for i := range test.requests {
				streams = append(streams, reach(name(i)))
			}
			p.uplink.Tap(func(chunk []byte) {
				if bytes.Contains(chunk, []byte("victim-")) {
					p.uplink.Tap(nil)
					p.uplink.CutReplies()
				}
			})
			p.uplink.Heal()
			harness.Eventually(t, "the Multi to commit", func() bool { return len(p.queue(name(0))) > 0 })
			created := map[string][]string{}
			for i := range test.names {
				if created[name(i)] = p.queue(name(i)); len(created[name(i)]) != test.requests/test.names {
					t.Fatalf("the Multi left %q", created[name(i)])
				}
			}
			p.uplink.Reset()
			p.uplink.Heal()

			// Each request is granted in its turn, on the very znode that was made for it.
			expect(t, plug, grantedEvent)
			for i, stream := range streams {
				expect(t, stream, grantedEvent)
				harness.EventuallyEqual(t, "the queue", fmt.Sprint(created[name(i)][i/test.names:]), func() string { return fmt.Sprint(p.queue(name(i))) })
				must(t, stream.Send(&pb.AcquireRequest{Release: true}))
				expect(t, stream, releasedEvent)
			}
			must(t, plug.Send(&pb.AcquireRequest{Release: true}))
			awaitNoLitter(t, p.zookeeper, p.root, 2)
		})
	}
}

func TestReleaseWhileCutOffIsConfirmedOnlyOnceTrue(t *testing.T) {
	t.Parallel()
	p := startPair(t, time.Minute)
	holder := acquire(t, p.troubled.Addr(), "a", lockbroker.WithTTL(time.Minute/2))
	znode := p.queue("a")[0]
	successor := enqueue(t, p.sound.Addr(), "a")

	p.uplink.Cut()
	released := make(chan error, 1)
	go func() { released <- holder.Release() }()
	select {
	case err := <-released:
		t.Fatalf("Release returned %v while the broker was cut off", err)
	case <-time.After(time.Second):
	}
	successor.requireWaiting(t)

	p.uplink.Reset()
	p.uplink.Heal()
	must(t, receive(t, "the release", released))
	if exists, _, err := p.conn.Exists(znode); exists || err != nil {
		t.Errorf("after the release, the znode exists: %t, %v", exists, err)
	}
	requireRising(t, holder.Token(), successor.awaitGrant(t).lease.Token())
}

func TestWaiterIsNotGrantedOnAnExpiredSession(t *testing.T) {
	t.Parallel()
	// A paused broker wakes with no warning that its session is over.
	for name, fail := range map[string]func(*pair) (repair func()){
		"cut off": func(p *pair) func() { p.uplink.Cut(); return p.uplink.Heal },
		"paused":  func(p *pair) func() { p.troubled.Pause(); return p.troubled.Continue },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := startPair(t, briefSession)
			holder := acquire(t, p.sound.Addr(), "a")
			bare := openRaw(t, p.troubled.Addr(), &pb.AcquireRequest{Name: "a"})
			expect(t, bare, queuedEvent)
			throughSDK := enqueue(t, p.troubled.Addr(), "a")

			repair := fail(p)
			p.awaitQueueLength("a", 1)
			must(t, holder.Release())
			usurper := acquire(t, p.sound.Addr(), "a")
			repair()

			if granted, err := next(bare, grantedEvent); status.Code(err) != codes.Unavailable {
				t.Errorf("the bare stream got %v, %v, want UNAVAILABLE", granted, err)
			}
			p.awaitQueueLength("a", 2)
			throughSDK.requireWaiting(t)
			must(t, usurper.Release())
			requireRising(t, usurper.Token(), throughSDK.awaitGrant(t).lease.Token())
		})
	}
}

func TestLossComesFirstWhenTheBrokerIsCutOff(t *testing.T) {
	t.Parallel()
	p := startPair(t, briefSession)
	holder := acquire(t, p.troubled.Addr(), "a", briefTTL)
	successor := enqueue(t, p.sound.Addr(), "a")
	awaitRenewal(t, holder)
	p.uplink.Cut()
	successor.requireLossFirst(t, holder)
}

func TestLossComesFirstWhenTheServerIsCutOffFromItsQuorum(t *testing.T) {
	t.Parallel()
	// The follower goes on answering pings and reads for 30 s, long after the session has expired.
	zookeeper := harness.StartZooKeeper(t, harness.ZooKeeperOptions{Nodes: 3, SyncLimit: 120, PeerProxies: true})
	leader, err := zookeeper.Leader()
	must(t, err)
	follower, root := zookeeper.Nodes[leader.ID%3], harness.UniqueRoot(t)
	troubled := harness.StartServe(t, follower.Addr(), root, sessionTimeout(briefSession))
	sound := harness.StartServe(t, leader.Addr(), root)

	holder := acquire(t, troubled.Addr(), "a", briefTTL)
	successor := enqueue(t, sound.Addr(), "a")
	awaitRenewal(t, holder)
	zookeeper.Isolate(follower)
	successor.requireLossFirst(t, holder)
}

func TestHolderIsToldOfADeletedZnode(t *testing.T) {
	t.Parallel()
	p := startPair(t, time.Minute)
	timed := func(options ...lockbroker.Option) func(*testing.T, string) func() pb.Reason {
		return func(t *testing.T, name string) func() pb.Reason {
			lease := acquire(t, p.sound.Addr(), name, options...)
			return func() pb.Reason {
				receive(t, "the loss", lease.Context().Done())
				return reasonOf(lease.Err())
			}
		}
	}
	for name, hold := range map[string]func(t *testing.T, name string) (awaitLoss func() pb.Reason){
		"fair":   timed(),
		"unfair": timed(lockbroker.Unfair()),
		"stream-bound": func(t *testing.T, name string) func() pb.Reason {
			stream := openRaw(t, p.sound.Addr(), &pb.AcquireRequest{Name: name})
			expect(t, stream, grantedEvent)
			return func() pb.Reason { return expect(t, stream, lostEvent).GetReason() }
		},
	} {
		t.Run(name, func(t *testing.T) {
			// The worst moment is just after the grant, before the broker watches the znode.
			awaitLoss := hold(t, name)
			must(t, p.conn.Delete(p.queue(name)[0], -1))
			deleted := time.Now()
			if reason, took := awaitLoss(), time.Since(deleted); reason != pb.Reason_REASON_ZNODE_DELETED || took > 2*time.Second {
				t.Errorf("told %v after %v", reason, took)
			}
		})
	}
}

func TestBrokerRecoversFromAnOutageByItself(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	zookeeper := harness.StartZooKeeper(t, harness.ZooKeeperOptions{Config: []string{"dataDir=" + data}})
	node, root := zookeeper.Nodes[0], harness.UniqueRoot(t)
	broker := harness.StartServe(t, zookeeper.Addr(), root, sessionTimeout(shortSession))
	client := newClient(t, broker.Addr())
	eventuallyAcquire := func() (lease *lockbroker.Lease) {
		harness.EventuallyEqual(t, "a grant", nil, func() (err error) {
			lease, err = client.Acquire(patiently(t), "a", lockbroker.WithTTL(shortSession/2))
			return err
		})
		return lease
	}

	before := eventuallyAcquire()
	node.Kill()
	time.Sleep(5 * shortSession)
	if _, err := client.TryAcquire(patiently(t), "b"); before.Held() || harness.Serving(broker.Addr()) || !errors.Is(err, lockbroker.ErrUnavailable) {
		t.Errorf("in the outage: held %t, healthy %t, a try gives %v", before.Held(), harness.Serving(broker.Addr()), err)
	}
	must(t, node.Restart())
	after := eventuallyAcquire()
	requireRising(t, before.Token(), after.Token())

	// A rebuilt server refuses the broker's session for ever, without saying that it has expired.
	node.Kill()
	must(t, os.RemoveAll(filepath.Join(data, "version-2")))
	must(t, node.Restart())
	receive(t, "the loss", after.Context().Done())
	rebuilt := eventuallyAcquire()
	requireRising(t, after.Token(), rebuilt.Token())
	if format, _, err := zookeeper.Connect(t).Get(root + "/format"); !bytes.HasPrefix(format, []byte("2 ")) {
		t.Errorf("the format is %q (%v), so ZooKeeper cannot have started afresh", format, err)
	}
	requireBusy(t, broker.Addr(), "a")
}
