package lockengine_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

func (w *world) check(at int, c *client) (current bool, err *lockengine.Error) {
	b := w.brokers[at]
	b.Do(func() {
		b.engine.Check(c.asked.GetName(), c.grant.GetFencingToken(), func(is bool, failure *lockengine.Error) { current, err = is, failure })
	})
	w.RunFor(6 * time.Second)
	return current, err
}

func TestCheckDoesNotMistakeTroubleForNo(t *testing.T) {
	w := newWorld(1, 2, 0)
	holder := w.open(0, &request{Name: "a"})
	w.RunFor(time.Second)
	if err := w.zk.Delete(w.layout.Questions()); err != nil {
		t.Fatal(err)
	}
	if current, err := w.check(1, holder); !current {
		t.Errorf("without the questions znode: %v, %v", current, err)
	}
	w.refuses = func(op store.Op) bool { return op.Kind == store.Check }
	if _, err := w.check(0, holder); err == nil || err.Reason != lockengine.HolderUnreachable {
		t.Errorf("with the confirmation refused: %v", err)
	}
}

func TestReleaseDuringAFailingResumeRemovesTheEarlierZnode(t *testing.T) {
	w := newWorld(1, 2, 0)
	holder := w.open(0, &request{Name: "a", Ttl: span(time.Minute), LeaseId: leaseID(1)})
	w.RunFor(time.Second)
	holder.close(false)
	b := w.brokers[0]
	b.Do(func() { b.engine.Revoke("a", 0, func([]int64, *lockengine.Error) {}) })
	w.RunFor(time.Second)

	resume := &pb.Resume{Attempt: 1, Ticket: holder.grant.GetTicket(), Remaining: span(time.Second)}
	resumed := w.open(1, &request{Name: "a", Ttl: span(time.Minute), LeaseId: leaseID(1), Resume: resume})
	resumed.release()
	w.RunFor(time.Second)
	dir, _ := w.layout.Dir("a")
	if left, _ := w.zk.Children(dir.Path); !resumed.released || len(left) > 0 {
		t.Errorf("released: %v, with %v, and %v remain", resumed.released, resumed.err, left)
	}
}

func TestResumeDoesNotCombineTwoRequests(t *testing.T) {
	w := newWorld(1, 1, 0)
	for _, name := range []string{"a", "b"} {
		w.open(0, &request{Name: name, Ttl: span(time.Minute), LeaseId: leaseID(1)})
	}
	w.RunFor(time.Second)
	both := w.open(0, &request{Names: []string{"a", "b"}, Ttl: span(time.Minute), LeaseId: leaseID(1), Resume: &pb.Resume{Attempt: 1}})
	w.RunFor(time.Second)
	if both.grant != nil || both.ended {
		t.Errorf("got %v, %v; want it to queue behind both", both.grant, both.err)
	}
}

func TestWaiterWhoseZnodeGoesDuringItsResumeGetsANewToken(t *testing.T) {
	w := newWorld(1, 2, 0)
	waiter := w.open(0, &request{Name: "a", Ttl: span(time.Minute), LeaseId: leaseID(1)})
	w.RunFor(time.Second)
	w.refuses = func(op store.Op) bool {
		if op.Kind == store.Delete {
			_ = w.zk.Delete(op.Path) // between the resume's read and its write
		}
		return false
	}
	resumed := w.open(1, &request{Name: "a", Ttl: span(time.Minute), LeaseId: leaseID(1), Resume: &pb.Resume{Attempt: 1}})
	w.RunFor(time.Second)
	if current, err := w.check(0, resumed); !current || resumed.grant.GetFencingToken() <= waiter.grant.GetFencingToken() {
		t.Errorf("%v after %v is current: %v, %v", resumed.grant, waiter.grant, current, err)
	}
}

func TestSharedNameCannotPoseAsAHolder(t *testing.T) {
	w := newWorld(1, 1, 0)
	impostor := w.open(0, &request{Name: "s/job/lock-0000000000"})
	w.RunFor(time.Second)
	honest := w.open(0, &request{Name: "s/job"})
	w.RunFor(time.Second)
	if impostor.err == nil || honest.grant == nil {
		t.Errorf("the impostor got %v, and the other %v", impostor.err, honest.grant)
	}
}

func TestHoldersThatLapseTogetherShareTheirReads(t *testing.T) {
	const holders = 500
	w := newWorld(1, 1, 0)
	for i := range holders {
		w.open(0, &request{Name: "a", Mode: pb.Mode_MODE_SHARED, Ttl: span(2 * time.Second), LeaseId: leaseID(i)})
		w.RunFor(ms / 10)
	}
	w.RunFor(time.Second)
	w.gets = 0
	w.RunFor(15 * time.Second)
	if w.gets > 20*holders {
		t.Errorf("%d lapses cost %d reads", holders, w.gets)
	}
}

func TestHolderFromAnEarlierDirectoryHidesNobody(t *testing.T) {
	w := newWorld(1, 2, 0)
	for range 3 { // so that the stale holder's number is above those of the next directory
		earlier := w.open(0, &request{Name: "a"})
		w.RunFor(20 * ms)
		earlier.release()
	}
	stale := w.open(0, &request{Name: "a"})
	w.RunFor(20 * ms)
	// Its delete stays pending, which keeps it in the view.
	w.refuses = func(op store.Op) bool { return op.Kind == store.Delete }
	stale.close(false)
	w.RunFor(20 * ms)
	dir, _ := w.layout.Dir("a")
	children, _ := w.zk.Children(dir.Path)
	for _, path := range []string{dir.Path + "/" + children[0], dir.Path} {
		if err := w.zk.Delete(path); err != nil {
			t.Fatal(err)
		}
	}
	holder := w.open(1, &request{Name: "a"})
	w.RunFor(20 * ms)
	waiter := w.open(0, &request{Name: "a"})
	w.RunFor(100 * ms)
	if holder.grant == nil || waiter.grant != nil {
		t.Errorf("the holder has %v, and the waiter %v", holder.grant, waiter.grant)
	}
}

func TestResumeThatIsAnsweredLateSparesItsSuccessor(t *testing.T) {
	w := newWorld(1, 2, 0)
	holder := w.open(0, &request{Name: "a", Ttl: span(time.Minute), LeaseId: leaseID(1)})
	w.open(1, &request{Name: "a"})
	w.RunFor(time.Second)
	resume := func(at int, attempt uint32, mode pb.Mode) *client {
		return w.open(at, &request{Name: "a", Mode: mode, Ttl: span(time.Minute), LeaseId: leaseID(1), Resume: &pb.Resume{
			Attempt: attempt, Ticket: holder.grant.GetTicket(), Remaining: span(time.Second),
		}})
	}
	dir, _ := w.layout.Dir("a")
	has := func(start string) bool {
		children, _ := w.zk.Children(dir.Path)
		return slices.ContainsFunc(children, func(child string) bool { return strings.HasPrefix(child, start) })
	}
	id, slow := layout.ID("", leaseID(1)), w.zk.Sessions()[1]
	resume(1, 1, pb.Mode_MODE_EXCLUSIVE)
	w.RunUntil(time.Second, func() bool { return has("x-" + id + "-1-") })
	w.zk.Disconnect(slow)
	resume(0, 2, pb.Mode_MODE_SHARED) // its name sorts before the first resume's
	w.RunFor(time.Second)
	w.zk.Reconnect(slow)
	w.RunFor(time.Second)
	if !has("s-" + id + "-2-") {
		t.Error("the holder's znode has been deleted")
	}
}

func TestTryThatLeavesDuringAListingHoldsNobodyUp(t *testing.T) {
	w := newWorld(1, 2, 0)
	w.stallsWatches = true
	holder := w.open(0, &request{Name: "a"})
	w.RunFor(20 * ms)
	waiter := w.open(1, &request{Name: "a"})
	w.RunFor(20 * ms)
	try := func() *client {
		defer w.RunFor(50 * ms)
		return w.open(1, &request{Name: "a", Wait: span(0)})
	}
	try()
	w.RunFor(time.Second) // by now the waiter's listing is in flight
	stuck := try()
	if stuck.ended {
		t.Fatal("the try did not have to wait for the listing")
	}
	stuck.close(false)
	waiter.release()
	holder.release()
	w.RunFor(50 * ms)
	if next := try(); next.grant == nil {
		t.Errorf("a try on the free name got %v", next.err)
	}
}
