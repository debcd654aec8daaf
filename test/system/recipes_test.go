package system

import (
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

func TestFairLockServesInOrderOverTwoBrokers(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	job := &request{Name: "jobs/nightly"}

	a, tokenA := hold(t, c.a, job)
	b := queue(t, c.b, job, 1)
	cc := queue(t, c.a, job, 2)

	// Each waiter watches the znode before it and no other, so a release wakes one.
	state := inspect(t, c.b, job.GetName())
	watchers := func(contender *pb.Contender) int {
		return strings.Count(strings.Join(c.lockWatches(t), " "), contender.GetZnode())
	}
	harness.EventuallyEqual(t, "watches on the holder: its own and B's", 2, func() int { return watchers(state.GetHolders()[0]) })
	harness.Equal(t, "watches on B", watchers(state.GetWaiters()[0]), 1)
	harness.Equal(t, "watches on C", watchers(state.GetWaiters()[1]), 0)

	a.cancel()
	tokenB := b.granted().GetFencingToken()
	cc.queued(1)
	d := queue(t, c.b, job, 2)
	stillWaiting(cc, d)

	b.release()
	tokenC := cc.granted().GetFencingToken()
	e := queue(t, c.a, job, 2)
	stillWaiting(d, e)

	cc.release()
	tokenD := d.granted().GetFencingToken()
	stillWaiting(e)
	d.release()
	rising(t, tokenA, tokenB, tokenC, tokenD, e.granted().GetFencingToken())
	e.release()
	c.awaitNoLitter(t)

	_, afterSweep := hold(t, c.b, job)
	rising(t, tokenD, afterSweep)
}

func TestAWaiterThatLeavesLetsNobodyPast(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	job := &request{Name: "job"}
	holder, _ := hold(t, c.a, job)
	first, second, third := queue(t, c.b, job, 1), queue(t, c.a, job, 2), queue(t, c.b, job, 3)

	second.release()
	third.queued(2)
	first.cancel()
	third.queued(1)
	stillWaiting(third)
	holder.release()
	third.granted()
}

func TestUnfairLockHasOneWinnerEachTime(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	job := &request{Name: "job", Policy: pb.Policy_POLICY_UNFAIR}
	holder, token := hold(t, c.a, job)
	var waiters []*call
	for i := range 10 {
		waiters = append(waiters, queue(t, c.either(i), job, 0))
	}
	exists, _, err := c.zookeeper.Connect(t).Exists(inspect(t, c.a, "job").GetPath() + "/unfair")
	must(t, err)
	harness.Equal(t, "whether the fixed-name znode exists", exists, true)

	for len(waiters) > 0 {
		if len(waiters)%2 == 0 {
			holder.release()
		} else {
			holder.cancel()
		}
		harness.Eventually(t, "a winner", func() bool {
			for i, w := range waiters {
				if granted := w.pollGrant(); granted != nil {
					rising(t, token, granted.GetFencingToken())
					holder, token, waiters = w, granted.GetFencingToken(), slices.Delete(waiters, i, i+1)
					return true
				}
			}
			return false
		})
		stillWaiting(waiters...)
	}
	holder.release()
	c.awaitNoLitter(t)
}

func TestPoliciesExcludeEachOtherBlockingTimedAndTrying(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	const wait = 300 * time.Millisecond
	for _, held := range policies {
		for _, asked := range policies {
			for i, client := range []pb.LockServiceClient{c.a, c.b} {
				name := held.String() + asked.String() + "ab"[i:i+1]
				holder, token := hold(t, c.a, &request{Name: name, Policy: held, Wait: try, Owner: "the holder"})
				holder.release()
				holder, token2 := hold(t, c.a, &request{Name: name, Policy: held, Wait: durationpb.New(wait), Owner: "the holder"})

				refusal := open(t, client, &request{Name: name, Policy: asked, Wait: try}).busy()
				state, _ := refusal.Details()[1].(*pb.LockState)
				harness.Equal(t, "the holder in a busy answer", state.GetHolders()[0].GetOwner(), "the holder")

				began := time.Now()
				open(t, client, &request{Name: name, Policy: asked, Wait: durationpb.New(wait)}).busy()
				if waited := time.Since(began); waited < wait {
					t.Fatalf("busy after %v, before the wait ran out", waited)
				}

				// The holder's own wait has run out by now, which must not end its hold.
				waiter := open(t, client, &request{Name: name, Policy: asked})
				stillWaiting(waiter)
				holder.release()
				rising(t, token, token2, waiter.granted().GetFencingToken())
				waiter.release()
			}
		}
	}
	c.awaitNoLitter(t)
}

func TestReleasedMeansFree(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	for i := range 200 {
		holder, _ := hold(t, c.either(i), &request{Name: "job", Policy: policies[i/2%2], Wait: try})
		holder.release()
	}
}

func TestNamesThatDifferNeverInteract(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	long := strings.Repeat("x", 511)
	names := []string{
		"a", "A", "a/b", "a~b", "a_b", "a b", "a/", "/a", "a//b", ".", "..", "../..", "/", "zookeeper", "unfair", "sessions",
		"\x00", "a\nb", "🔒", "🔓", "é", "e\u0301", "\ue000", "#", long + "1", long + "2",
	}
	var calls []*call
	for _, name := range names {
		calls = append(calls, open(t, c.a, &request{Name: name, Wait: try}))
	}
	for i, name := range names {
		calls[i].granted()
		open(t, c.b, &request{Name: name, Wait: try}).busy()
	}
	slices.Sort(names)
	if listed := listAll(t, c.b, "", 7); !slices.Equal(listed, names) {
		t.Fatalf("listed %q, want %q", listed, names)
	}
	for _, holder := range calls {
		holder.release()
	}
	c.awaitNoLitter(t)
}
