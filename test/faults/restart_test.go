package faults

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

// These tests stop processes in ways that a timed lease must survive.

func TestDefaultsRideOutALeaderRestartAndABrokerRestart(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.StartZooKeeper(t, productionEnsemble))
	requireNoHarm(t, c, func(r *recorder) {
		leader, err := c.zookeeper.Leader()
		must(t, err)
		must(t, killAndRestart(0, leader))
		awaitGrants(r)
		must(t, drainAndRestart(c.brokers[0], 0))
	})
}

func TestRollingRestartOfAllBrokers(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.SharedZooKeeper(t))
	requireNoHarm(t, c, func(*recorder) {
		must(t, c.restartBrokersInTurn())
		// Leases must outlive the sessions that they were granted on.
		awaitSessions(t, c.zookeeper, c.root, brokerCount)
	})
}

func TestKillOfOneBroker(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.SharedZooKeeper(t))
	requireNoHarm(t, c, func(*recorder) {
		c.brokers[0].Kill()
		awaitSessions(t, c.zookeeper, c.root, brokerCount-1)
	})
}

// requireNoHarm runs disturb under traffic, while each broker also has a holder with a queue behind
// it that spans all brokers. No lease may be lost and no fair waiter overtaken.
func requireNoHarm(t *testing.T, c *cluster, disturb func(*recorder)) {
	r := newRecorder(t)
	r.harmless = true
	clients := startTraffic(r, c, workload{ttls: []time.Duration{lockbroker.DefaultTTL}}, 1)

	const queueLength = 5
	var parked sync.WaitGroup
	disturbance, ended := context.WithCancel(t.Context())
	defer parked.Wait()
	defer ended()
	for broker := range brokerCount {
		name := harness.RankedName(fmt.Sprint("parked/", broker), aliases)
		for place := range queueLength {
			client, ctx := r.newClient(100+broker*queueLength+place, c.optionsFor(broker+place)), patiently(t)
			inPlace, placed := context.WithCancel(ctx)
			parked.Go(func() {
				lease := client.acquire(ctx, request{kind: "parked", names: []string{name}, onQueued: placed})
				if placed(); lease != nil {
					<-disturbance.Done()
					lease.release()
				}
			})
			<-inPlace.Done()
		}
	}
	awaitGrants(r)

	disturb(r)
	awaitGrants(r)
	ended()
	parked.Wait()
	clients.finish()

	must(t, r.history.Validate())
	if r.total(grants+": parked") != brokerCount*queueLength || r.total(holderResumes) == 0 || r.total(waiterResumes) == 0 {
		t.Errorf("want every parked request granted, and resumes of both kinds:\n%s", r.report())
	}
}

func awaitGrants(r *recorder) {
	enough := r.total(grants) + 50
	harness.Eventually(r.t, "the traffic to flow", func() bool { return r.total(grants) >= enough })
}

// socketAddress is short, as t.TempDir can be too long for a Unix socket.
func socketAddress(t *testing.T) (address, path string) {
	dir, err := os.MkdirTemp("", "lockbroker-")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	path = filepath.Join(dir, "sock")
	return "unix://" + path, path
}

func TestSidecarKilledUnderAHolder(t *testing.T) {
	t.Parallel()
	address, socket := socketAddress(t)
	p := startPair(t, 20*time.Second, "--listen", address)
	holder := acquire(t, address, "a")
	token := holder.Token()
	local, remote := enqueue(t, address, "a"), enqueue(t, p.sound.Addr(), "a")

	p.troubled.Kill()
	if _, err := os.Stat(socket); err != nil {
		t.Fatalf("no stale socket was left: %v", err)
	}
	must(t, p.troubled.Restart())
	awaitRenewal(t, holder)
	awaitRenewal(t, holder)

	if current, err := newClient(t, p.sound.Addr()).Check(patiently(t), "a", token); !current || holder.Token() != token {
		t.Errorf("token %d is now %d; check says %t, %v", token, holder.Token(), current, err)
	}
	local.requireWaiting(t)
	must(t, holder.Release())
	second := local.awaitGrant(t).lease
	remote.requireWaiting(t)
	must(t, second.Release())
	remote.awaitGrant(t)
}

func TestDrainEndsInTimeAndKeepsItsPromiseToAClientThatStays(t *testing.T) {
	t.Parallel()
	const drainTimeout, slack = time.Second, 3 * time.Second
	p := startPair(t, briefSession, "--drain-timeout="+drainTimeout.String())
	sent := []time.Time{time.Now()}
	stream := openRaw(t, p.troubled.Addr(), &pb.AcquireRequest{Name: "a", Ttl: durationpb.New(briefSession / 2), LeaseId: []byte(rand.Text())})
	deadlineOf := func(promise *pb.Promise) time.Time {
		return sent[promise.GetHeartbeat()].Add(promise.GetValidFor().AsDuration())
	}
	deadline := deadlineOf(expect(t, stream, grantedEvent).GetPromise())
	successor := enqueue(t, p.sound.Addr(), "a")

	p.troubled.Signal(syscall.SIGTERM)
	signalled := time.Now()
	expect(t, stream, moveEvent)
	for time.Since(signalled) < harness.Patience {
		sent = append(sent, time.Now())
		_ = stream.Send(&pb.AcquireRequest{Heartbeat: uint64(len(sent) - 1)}) // next reports a failure
		promise, err := next(stream, renewedEvent)
		if err != nil {
			break
		}
		if renewed := deadlineOf(promise); renewed.After(deadline) {
			deadline = renewed
		}
		time.Sleep(100 * time.Millisecond)
	}
	code, err := p.troubled.Wait()
	if took := time.Since(signalled); code != 0 || err != nil || took > 2*drainTimeout+slack {
		t.Errorf("the broker exited with %d, %v after %v", code, err, took)
	}
	if early := deadline.Sub(successor.awaitGrant(t).at); early > 0 {
		t.Errorf("the lock moved on %v before the promise ran out", early)
	}
}
