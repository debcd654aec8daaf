package lockengine

import (
	"container/list"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// This file keeps one client's requests from crowding out another's, and new requests from crowding out
// resumes. A client is a tenant: an identity, or a connection where there is none.

const (
	// maxJoining is the names that all tenants together may have on their way into ZooKeeper. It takes
	// a round or two, so that is how long another tenant's request can be held up.
	maxJoining = 1024
	// A tenant's further requests wait at its door. Newcomers are refused if they would wait there for
	// longer than maxDoorWait, or this many stand there.
	maxDoorWait = 800 * time.Millisecond
	maxAtDoor   = 32_768
	// Those who are refused are asked back one after another, as fast as the door has let others in.
	minRetryAfter, maxRetryAfter = 200 * time.Millisecond, 5 * time.Second
)

type tenant struct {
	name string
	// reserved is in bytes of path, and joining in names.
	reserved, joining int
	door              list.List
	// The door has had a line since lineSince, from which admitted have gone in.
	lineSince, nextRetry loop.Time
	admitted             int
}

// gap is the mean time between admissions from the line. A line that has only just formed is not judged slow.
func (t *tenant) gap(now loop.Time) time.Duration {
	return (now - t.lineSince) / time.Duration(max(t.admitted, maxJoining))
}

// newSessions is how many sessions new requests may use. The rest are kept for resumes.
func (e *Engine) newSessions() int { return e.config.MaxSessions - e.config.MaxSessions/4 }

// objectionToNewcomer says why a request that continues no other cannot be taken now.
func (e *Engine) objectionToNewcomer(r *Request) *Error {
	if r.needsRenewing() {
		if err := e.objectionToStreamed(r.spec.Tenant, len(r.dirs)); err != nil {
			return err
		}
	}
	for _, dir := range r.dirs {
		requests := 0
		for _, m := range e.members {
			requests += m.requestsOn(dir.Name)
		}
		if requests >= e.config.MaxWaiters {
			return fault.Errorf(LimitExceeded, "%q has %d holders and waiters on this broker (--max-waiters)", dir.Name, e.config.MaxWaiters)
		}
	}
	room, t := e.newSessions()*e.members[0].room, e.tenants[r.spec.Tenant]
	switch now := e.loop.Now(); {
	case e.reserved+r.cost > room:
		return fault.Errorf(LimitExceeded, "the broker's ZooKeeper sessions are full, but for the room kept for resumes (--max-sessions)")
	case t == nil:
		return nil
	case t.reserved+r.cost > room/100*e.config.ClientShare:
		return fault.Errorf(LimitExceeded, "this client's locks take %d%% of the broker's room (--client-share)", e.config.ClientShare)
	case t.door.Len() >= maxAtDoor || t.gap(now)*time.Duration(t.door.Len()) > maxDoorWait:
		e.shed++
		t.nextRetry = min(max(t.nextRetry, now+minRetryAfter)+t.gap(now), now+maxRetryAfter)
		return overloaded(t.nextRetry - now)
	default:
		return nil
	}
}

func (e *Engine) isLarge(tenantName string) bool {
	t := e.tenants[tenantName]
	return t != nil && t.reserved > e.members[0].room/2
}

func overloaded(retryAfter time.Duration) *Error {
	return &Error{Reason: LimitExceeded, Message: "this client's requests come faster than the broker can queue them", RetryAfter: retryAfter}
}

// reserve charges a request's znodes to its session and its tenant, or refunds them.
func (r *Request) reserve(sign int) {
	e, cost := r.m.engine, sign*r.cost
	if r.needsRenewing() {
		e.streamed.add(r.spec.Tenant, sign*len(r.dirs))
	}
	if r.tenant = e.tenants[r.spec.Tenant]; r.tenant == nil {
		r.tenant = &tenant{name: r.spec.Tenant}
		e.tenants[r.spec.Tenant] = r.tenant
	}
	r.m.reserved, e.reserved = r.m.reserved+cost, e.reserved+cost
	if r.tenant.reserved += cost; r.tenant.reserved == 0 {
		delete(e.tenants, r.spec.Tenant)
	}
}

// knock lets the request in now, or when its tenant's earlier ones have their places.
func (r *Request) knock() {
	if t := r.tenant; t.door.Len() == 0 && r.m.engine.mayJoin(t) {
		r.enter()
	} else {
		w := &atDoor{r: r}
		if t.door.Len() == 0 {
			t.lineSince, t.admitted = r.m.s.Now(), 0
		}
		w.element, r.lock = t.door.PushBack(w), w
	}
}

func (e *Engine) mayJoin(t *tenant) bool { return t.joining < max(maxJoining/max(e.joiners, 1), 1) }

// countJoining follows the request into and out of the states in which it has work of its own in ZooKeeper.
func (r *Request) countJoining(sign int) {
	e, t := r.m.engine, r.tenant
	was := t.joining
	t.joining += sign * len(r.queues)
	e.joiners += min(t.joining, 1) - min(was, 1)
	if sign < 0 && t.door.Len() > 0 {
		e.loop.Soon(func() {
			for t.door.Len() > 0 && e.mayJoin(t) {
				w := t.first()
				t.door.Remove(w.element)
				t.admitted++
				w.r.enter()
			}
		})
	}
}

func (t *tenant) first() *atDoor {
	return t.door.Front().Value.(*atDoor) //nolint:forcetypeassert // the list holds nothing else
}

// atDoor is the recipe.Lock of a request that has not been let in.
type atDoor struct {
	r       *Request
	element *list.Element
}

func (w *atDoor) Release() { w.Withdraw() }

func (w *atDoor) Withdraw() {
	w.r.tenant.door.Remove(w.element)
	w.r.m.s.Soon(w.r.left)
}

func (w *atDoor) Stands() bool { return false }
