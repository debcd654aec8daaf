package recipe

import (
	"math"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/queue"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// The fair recipe, for every kind of lock:
//
//  1. Create a sequential znode in the name's directory.
//  2. Look at the znodes ahead of it. If none conflicts, the lock is held.
//  3. Otherwise watch the nearest that does.
//  4. Wake when the queue changes, and look again.
//  5. Delete the znode to release the lock.
//
// A request for several names has a znode in each directory, and holds when all of them do.

// Fair is one request under this recipe.
type Fair struct {
	b      *Book
	client Client
	claim  *queue.Claim
	secret [layout.SecretLength]byte
	// vetted has a bit for each place whose name was not in use as another kind of lock.
	vetted  uint64
	overdue bool
}

// Fair returns a request that has yet to Create or TakeOver.
func (b *Book) Fair(client Client, queues []*queue.Queue, wish Wish) *Fair {
	f := &Fair{b: b, client: client, secret: wish.Secret}
	f.claim = b.table.NewClaim((*fairOwner)(f), queues, wish.Znode, wish.Record)
	return f
}

// ID is that of the request's znodes.
func (f *Fair) ID() string { return f.claim.Places()[0].ID }

// Create is step 1.
func (f *Fair) Create() { f.claim.Join() }

// TakeOver stands in for step 1 in a resume: it takes the places of the request's earlier znodes.
func (f *Fair) TakeOver(earlier []queue.Earlier, due loop.Time, stale func()) {
	f.vetted = math.MaxUint64
	f.claim.TakeOver(earlier, due, func() {
		f.vetted = 0
		stale()
	})
}

// Wake is steps 2 to 4, for this session's waiters in order. Only the first that is blocked needs a
// watch, as none behind it can go before it.
func Wake(q *queue.Queue) {
	for p := q.FirstWaiter(); p != nil; p = q.FirstWaiter() {
		f := fairOf(p)
		if !p.Complete() {
			q.Look()
			break
		}
		if !f.vet(p) {
			continue
		}
		if ahead := p.Ahead(); conflicts(p.Kind, ahead) || ahead.Leaving > 0 {
			watch(p)
			break
		}
		p.Admit()
		f.reportIfHeld()
	}
	turnAwayOverdue(q)
}

// conflicts is the rule: a znode holds the lock if it is first, or among few enough of its own kind.
// That is one for a lock or an election, N for a semaphore, and any number for a shared lock.
func conflicts(kind layout.Kind, ahead queue.Ahead) bool {
	return ahead.Unlike > 0 || ahead.Alike >= kind.Capacity()
}

// watch picks znodes of which one must go before the place can hold.
func watch(p *queue.Place) {
	if p.Kind.Class == layout.Shared {
		p.WatchNearestUnlike()
	} else {
		p.WatchNearest(p.Kind.Capacity())
	}
}

func (f *Fair) reportIfHeld() {
	if f.claim.Holds() {
		f.b.s.Soon(func() { f.client.Cleared(f.Hold()) })
	}
}

// Hold is what the request will be cleared with.
func (f *Fair) Hold() Hold { return Hold{Claim: f.claim, Secret: f.secret} }

// Release is step 5. This session's next waiter does not wait for the deletion.
func (f *Fair) Release() {
	handedOn := f.claim.Holds()
	if !f.claim.StepAside() {
		handedOn = false
	}
	for _, p := range f.claim.Places() {
		next := p.Queue().FirstWaiter()
		Wake(p.Queue())
		handedOn = handedOn && next != nil && next.Admitted()
	}
	if !handedOn {
		f.claim.Leave()
		return
	}
	f.b.s.Took(count.HandedOn)
	f.claim.LeaveAtLeisure()
	f.b.s.Soon(f.client.HandedOn)
}

// Withdraw is step 5 too, but everybody waits for the deletion: it fails if the client has resumed.
func (f *Fair) Withdraw() { f.claim.Leave() }

// Stands implements Lock.
func (f *Fair) Stands() bool { return f.claim.HasZnodes() }

// vet turns a request away if its name is in use as another kind of lock. Once it has passed, znodes of
// another kind only block it, as their own brokers will take them away.
func (f *Fair) vet(p *queue.Place) (passed bool) {
	bit := uint64(1) << slices.Index(f.claim.Places(), p)
	if err := mismatch(p.Queue(), p.Kind); f.vetted&bit == 0 && err != nil {
		f.b.s.Soon(func() { f.client.Broke(err) })
		f.claim.Leave()
		return false
	}
	f.vetted |= bit
	return true
}

func mismatch(q *queue.Queue, asked layout.Kind) *fault.Error {
	if head, inUse := q.HeadKind(); inUse && head.Family() != asked.Family() {
		return fault.Errorf(fault.KindMismatch, "%q is in use as %v, and was asked for as %v", q.Dir().Name, head, asked)
	}
	return nil
}

// fairOwner is a Fair as its claim sees it.
type fairOwner Fair

func fairOf(p *queue.Place) *Fair {
	return (*Fair)(p.Claim().Owner().(*fairOwner)) //nolint:forcetypeassert // claims have no other owners
}

func (o *fairOwner) Placed() {
	if o.client.Placed(); o.claim.Record().Held { // a resumed holder is admitted from the start
		(*Fair)(o).reportIfHeld()
	} else if o.overdue {
		o.claim.Hurry()
	}
}

func (o *fairOwner) Queued(position int) {
	for _, p := range o.claim.Places() {
		if p.Waiting() && !(*Fair)(o).vet(p) {
			return
		}
	}
	o.client.Queued(position)
}

func (o *fairOwner) Barred(q *queue.Queue) {
	if o.overdue && !o.claim.HasZnodes() {
		o.client.Busy(q)
	}
}

func (o *fairOwner) Lasting() {
	if turn, isTurn := o.client.(*contender); isTurn {
		turn.publishHolder()
	}
}

func (o *fairOwner) Broke(err *fault.Error) { o.client.Broke(err) }

func (o *fairOwner) Gone() { o.client.Gone() }
