package sim

import (
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// What a run can violate. The first six are the guarantees.
const (
	exclusion = "exclusion"
	lossFirst = "loss comes first"
	fencing   = "fencing"
	order     = "order"
	answers   = "true answers"
	litter    = "no litter"
	liveness  = "liveness"
	deadlocks = "only a deadlocked wait is failed"
	holdTimes = "minimum and maximum holds"
	crash     = "no panic"
	budget    = "the session budget"
	invariant = "an invariant of the engine"
)

// model judges what clients are told, on the one true clock.
type model struct {
	w        *world
	requests []*request
	byName   map[string]*request
	// open are the requests whose callers are not done.
	open   []*request
	znodes map[string]znode
	// queues has each directory's znodes on the leader, in order, and changedAt their last change.
	queues    map[string][]layout.Znode
	changedAt map[string]time.Duration
	// headed has the places that have been at the head of a queue, and grants every token sent.
	headed map[place]bool
	grants map[int64]bool
	// turns counts the znodes of unfair turns in each directory, and turnGoneAt is when one last went.
	turns      map[string]int
	turnGoneAt map[string]time.Duration
	// spoiltTurns has the directories in which an outsider has deleted a turn.
	spoiltTurns map[string]bool
	revokes     int
	// victims counts the waits that were failed for a deadlock.
	victims int
}

// history is what the model knows of a request. A time is zero until its event.
type history struct {
	names, dirs []string
	// shared follows a downgrade, and askedShared does not.
	shared, askedShared bool
	tokens              []int64
	queuedOn            *stream
	streams             []*stream
	// wasStuck: at some moment, nothing but a failure could have ended its wait.
	wasStuck bool
	// letGo: its caller has given it up. spoilt: an outsider has deleted its znode.
	letGo, done, spoilt bool
	reason              pb.Reason
	znodes              int
	// Its latest durable znode has this attempt, and was first made at durableAt.
	durableAttempt uint32
	durableAt      time.Duration

	startedAt, queuedAt, grantedAt, releasedAt, revokedAt, doneAt, znodeGoneAt time.Duration
}

func newModel(w *world) *model {
	return &model{
		w: w, byName: map[string]*request{}, znodes: map[string]znode{},
		queues: map[string][]layout.Znode{}, changedAt: map[string]time.Duration{}, headed: map[place]bool{}, grants: map[int64]bool{},
		turns: map[string]int{}, turnGoneAt: map[string]time.Duration{}, spoiltTurns: map[string]bool{},
	}
}

func (m *model) started(r *request) {
	if r.names = r.ask.GetNames(); r.names == nil {
		r.names = []string{r.ask.GetName()}
	}
	for _, name := range r.names {
		r.dirs = append(r.dirs, m.w.dirOf(name))
	}
	r.askedShared = r.ask.GetMode() == pb.Mode_MODE_SHARED
	r.shared, r.startedAt = r.askedShared, m.w.Now()
	m.requests, m.open, m.byName[r.name] = append(m.requests, r), append(m.open, r), r
}

func (w *world) dirOf(name string) string {
	dir, err := w.layout.Dir(name)
	if err != nil {
		panic(err)
	}
	return dir.Path
}

func (m *model) finished(r *request) {
	m.w.logf(r.name, "is done: %v", r.reason)
	r.done, r.doneAt = true, m.w.Now()
	m.open = slices.DeleteFunc(m.open, func(other *request) bool { return other == r })
}

func (m *model) queued(r *request) {
	if r.queuedOn != r.stream && (r.queuedOn == nil || !m.w.lossless) {
		r.queuedOn, r.queuedAt = r.stream, m.w.Now()
	}
}

func (r *request) unfair() bool { return r.ask.GetPolicy() == pb.Policy_POLICY_UNFAIR }

// exempt reports whether an outsider has taken the ground from under the request.
func (r *request) exempt() bool { return r.spoilt || r.unfair() && r.w.model.spoiltTurns[r.dirs[0]] }

// holds reports whether the request has a live lease. A timed one is live for as long as its client
// would say so if asked now, even if it is paused. A stream-bound client may be told late, so its
// lease counts from the broker's grant until anything ends it.
func (r *request) holds() bool {
	switch {
	case r.tokens == nil || r.done || r.letGo || r.exempt():
		return false
	case r.bound():
		return r.stream.intact()
	case r.calls != nil:
		return r.client.loop.Now() < r.calls.deadline
	default:
		return r.machine.Held(r.client.loop.Now())
	}
}

// keepsPlace reports whether the request was told that it is queued, and has no cause to doubt it.
func (r *request) keepsPlace() bool {
	wait := r.ask.GetWait()
	if r.queuedOn == nil || r.wasStuck || r.unfair() || r.tokens != nil || r.letGo || r.exempt() || r.durableAt > 0 && !r.w.lossless ||
		wait != nil && r.w.Now()-r.startedAt > wait.AsDuration()*9/10 {
		return false
	}
	return r.queuedOn.intact() || r.w.lossless && r.machine != nil
}

// fitTogether reports whether two requests may hold one name at once, numbers permitting.
func fitTogether(a, b *request) bool {
	return a.shared && b.shared || a.ask.GetPermits() > 1 && a.ask.GetPermits() == b.ask.GetPermits()
}

func tokensOf(grant *pb.Granted) []int64 {
	if tokens := grant.GetFencingTokens(); tokens != nil {
		return tokens
	}
	return []int64{grant.GetFencingToken()}
}

func (r *request) tokenOn(name string) int64 {
	if at := slices.Index(r.names, name); at >= 0 && r.tokens != nil {
		return r.tokens[at]
	}
	return 0
}

func (m *model) granted(r *request, grant *pb.Granted) {
	r.tokens, r.grantedAt = tokensOf(grant), m.w.Now()
	m.w.logf(r.name, "HOLDS %q with %v", r.names, r.tokens)
	if len(r.tokens) != len(r.names) {
		m.w.failf(fencing, "%s got %d tokens for %d names", r.name, len(r.tokens), len(r.names))
	}
	if !r.holds() {
		r.spoilt = true // it came too late to be used, so it has no place in the order of grants
		return
	}
	for _, name := range r.names {
		m.checkExclusion(r, name)
		m.checkOrder(r, name)
		m.checkFencing(r, name)
	}
	m.checkBacking()
	m.checkMaxHold(r)
}

// checkMaxHold takes a grant. A broker that did not see the grant has only ZooKeeper's clock to go by.
func (m *model) checkMaxHold(r *request) {
	if most := r.ask.GetMaxHold().AsDuration(); most > 0 && !m.w.zk.wentBack {
		m.w.After(most+most/100+100*m.w.latency, func() {
			if r.holds() && !m.w.zk.wentBack {
				m.w.failf(holdTimes, "%s holds past its maximum of %v", r.name, most)
			}
		})
	}
}

// checkMinHold takes a request whose last znode has gone.
func (m *model) checkMinHold(r *request) {
	if least := r.ask.GetMinHold().AsDuration(); r.tokens != nil && !r.spoilt && m.revokes == 0 && m.w.Now() < r.durableAt+least-least/100 {
		m.w.failf(holdTimes, "the lock of %s is free before its minimum of %v", r.name, least)
	}
}

func (m *model) checkExclusion(r *request, name string) {
	holders := uint32(1)
	for _, other := range m.open {
		if other == r || other.tokenOn(name) == 0 || !other.holds() {
			continue
		}
		if holders++; !fitTogether(r, other) || !r.shared && holders > r.ask.GetPermits() {
			m.w.failf(exclusion, "%s is granted %q while %s holds it", r.name, name, other.name)
		}
	}
}

func (m *model) checkOrder(r *request, name string) {
	for _, other := range m.open {
		if !r.unfair() && other.keepsPlace() && other.queuedAt < r.startedAt &&
			slices.Contains(other.names, name) && !fitTogether(r, other) {
			m.w.failf(order, "%s is granted %q before %s, which was queued before it was sent", r.name, name, other.name)
		}
	}
}

func (m *model) checkFencing(r *request, name string) {
	token := r.tokenOn(name)
	for _, earlier := range m.requests {
		theirs := earlier.tokenOn(name)
		if earlier == r || theirs == 0 || earlier.exempt() {
			continue
		}
		sound := token > theirs
		switch {
		case r.askedShared && earlier.askedShared:
			sound = true
		case r.ask.GetPermits() > 0 && r.ask.GetPermits() == earlier.ask.GetPermits():
			sound = token != theirs && (token < theirs || !r.queuedBefore(earlier)) && (token > theirs || !earlier.queuedBefore(r))
		}
		if !sound {
			m.w.failf(fencing, "%s has the token %d for %q, after %s had %d", r.name, token, name, earlier.name, theirs)
		}
	}
}

func (r *request) queuedBefore(other *request) bool {
	return r.queuedOn == r.stream && r.queuedAt < other.startedAt
}

func (m *model) extended(r *request) {
	if ttl := r.ask.GetTtl().AsDuration(); r.revokedAt > 0 && m.w.Now() > r.revokedAt+ttl && r.holds() {
		m.w.failf(answers, "%s is still being renewed, a whole ttl after it was revoked", r.name)
	}
}

func (m *model) lost(r *request, reason pb.Reason) {
	m.w.logf(r.name, "HAS LOST its lock: %v", reason)
	if m.w.lossless {
		m.w.failf(liveness, "%s lost its lock to faults that it should have ridden out", r.name)
	}
}
