package lockengine

import (
	"cmp"
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/internal/durable"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/queue"
	"github.com/lockbroker/lockbroker/lockengine/internal/recipe"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// This file is how a request becomes a durable lease, and how a handle leads back to one.

var errForeignHandle = fault.Errorf(Invalid, "lease: it is damaged, or was given to another identity or by brokers with another root")

// needsNoSession reports whether a request wants more than an ephemeral znode can promise. An idle
// session is always proven for a little over half of its timeout.
func (e *Engine) needsNoSession(spec *Spec) bool {
	a, _ := e.access()
	return spec.Detached || spec.MinHold > 0 || spec.MaxHold > 0 || spec.TTL > cmp.Or(e.config.EphemeralUpTo, a.Session.Timeout()/2)
}

// access returns a session that is working, though it may be waiting out a short break.
func (e *Engine) access() (durable.Access, *Error) {
	at := slices.IndexFunc(e.members, (*member).healthy)
	if at < 0 {
		at = slices.IndexFunc(e.members, func(m *member) bool { return m.s.State() == session.Working })
	}
	if at < 0 {
		return durable.Access{}, e.Health()
	}
	return e.members[at].access(), nil
}

func (m *member) access() durable.Access {
	return durable.Access{Session: m.s, Committer: m.committer, Root: m.root}
}

// seize makes a request durable in its first write, if its names look unused.
func (r *Request) seize(fair *recipe.Fair, otherwise func()) {
	if r.hold = fair.Hold(); r.m.engine.draining || !r.hold.Claim.MaySeize() {
		otherwise()
		return
	}
	r.become(seizing)
	r.hold.Claim.Seize(r.m.engine.secrets.DurableAttempt(), r.writeTerms, r.grantDurably(), func() {
		if r.state == seizing {
			otherwise()
		}
	})
}

// persist makes a cleared request's znodes durable.
func (r *Request) persist() {
	r.become(persisting)
	r.hold.Claim.Persist(r.m.engine.secrets.DurableAttempt(), r.writeTerms, r.grantDurably())
}

func (r *Request) firstTTL() time.Duration {
	return min(r.spec.TTL, cmp.Or(r.spec.MaxHold, r.spec.TTL))
}

func (r *Request) writeTerms(record *layout.Record) {
	record.TTL, record.MinHold, record.MaxHold = layout.MillisOf(r.firstTTL()), layout.MillisOf(r.spec.MinHold), layout.MillisOf(r.spec.MaxHold)
	if record.Session = r.m.s.ID(); r.ticket == nil {
		record.Granted = 0 // the grant is this write
	}
}

// grantDurably returns what lets the client hear of the grant, after a write that has yet to be sent.
func (r *Request) grantDurably() func([]layout.Znode) {
	state, until := r.state, r.m.s.Now()+r.firstTTL()
	return func(znodes []layout.Znode) {
		if r.state == state {
			k := r.handOver(znodes, r.marks(r.hold))
			k.told = untold
			k.renewed(until, durable.Renewal{})
		}
	}
}

// handOver ends the request, and gives its client the durable lease in its place.
func (r *Request) handOver(znodes []layout.Znode, marks []layout.Mark) *kept {
	client, z := r.client, znodes[0]
	b := layout.Bookmark{Kind: z.Kind, Attempt: z.Attempt, TTL: r.spec.TTL, Marks: marks}
	handle := layout.Handle{ID: z.ID, Names: r.spec.Names, Bookmark: r.m.root.Signer().Sign(b, r.spec.Identity, z.ID, r.spec.Names)}
	k := r.m.engine.keep(&r.spec, client, handle, durable.Lease{Dirs: r.dirs, Znodes: znodes}, b)
	r.Forfeit()
	client.Became(k)
	return k
}

// adopt continues a durable lease whose grant the client has not heard of, or came before it was one.
func (r *resumption) adopt(found []*queue.Found) {
	var znodes []layout.Znode
	var marks []layout.Mark
	for _, f := range found {
		znodes, marks = append(znodes, f.Znode), append(marks, layout.Mark{Seq: f.Seq, Token: f.Token})
	}
	r.m.s.Took(count.AdoptedLease)
	r.handOver(znodes, marks).Renew()
}

func (e *Engine) open(handle layout.Handle, identity string) (lease durable.Lease, b layout.Bookmark, err *Error) {
	a, outage := e.access()
	lease.Dirs, err = e.dirsOf(&Spec{Names: handle.Names})
	if err != nil {
		return lease, b, errForeignHandle
	} else if err = cmp.Or(outage, e.objectionOfRivals(lease.Dirs...)); err != nil {
		return lease, b, err
	}
	b, genuine := a.Root.Signer().Open(handle.Bookmark, identity, handle.ID, handle.Names)
	if !genuine || b.TTL == 0 {
		return lease, b, errForeignHandle
	}
	for i, mark := range b.Marks {
		z := layout.Znode{Kind: b.Kind, ID: handle.ID, Attempt: b.Attempt, Seq: mark.Seq}
		lease.Znodes = append(lease.Znodes, z.Named(lease.Dirs[i].Shared()))
	}
	return lease, b, nil
}

// objectionToToken refuses a lease from before ZooKeeper was rebuilt. It works during the quarantine, so
// that a holder with a long promise hears of it before anybody else is granted its lock.
func (e *Engine) objectionToToken(token int64) *Error {
	if token > 0 && slices.ContainsFunc(e.members, func(m *member) bool { return token <= m.root.Format().Offset }) {
		return fault.Errorf(LeaseExpired, "ZooKeeper has been rebuilt or restored since the lease was granted")
	}
	return nil
}

// reclaim resumes a durable lease, which takes only a renewal.
func (e *Engine) reclaim(spec *Spec, handle layout.Handle, client Client) (Lease, *Error) {
	lease, b, err := e.open(handle, spec.Identity)
	if err == errForeignHandle {
		err = errLeaseGone
	}
	if err = cmp.Or(e.objectionToToken(handle.ClaimedToken()), e.outage(), err); err != nil {
		return nil, err
	}
	k := e.keep(spec, client, handle, lease, b)
	k.Renew()
	return k, nil
}

// Renewed is a durable lease that has just been renewed.
type Renewed struct {
	Token int64
	// ValidFor counts from any moment before the call.
	ValidFor time.Duration
}

// Renew makes a durable lease last for its ttl from now.
func (e *Engine) Renew(handle layout.Handle, identity string, done func(Renewed, *Error)) {
	lease, b, err := e.open(handle, identity)
	if err = cmp.Or(e.objectionToToken(handle.ClaimedToken()), err); err != nil {
		done(Renewed{}, err)
		return
	}
	start := e.loop.Now()
	e.keeper.Renew(lease, durable.Renewal{TTL: b.TTL}, func(until loop.Time, err *Error) {
		span := min(max(until, start)-start, b.TTL)
		done(Renewed{Token: b.Marks[0].Token, ValidFor: span - DriftMargin(span)}, err)
	})
}

// Release gives a durable lease up. The hold is nil if it had already ended.
func (e *Engine) Release(handle layout.Handle, identity string, done func(*Hold, *Error)) {
	if lease, _, err := e.open(handle, identity); err != nil {
		e.loop.Soon(func() { done(nil, err) })
	} else {
		e.keeper.Release(lease, done)
	}
}

// znodeDeleted has the directory swept.
func (e *Engine) znodeDeleted(dir layout.Dir, founder bool) {
	if at := slices.IndexFunc(e.members, (*member).healthy); at >= 0 && dir.Name != "" {
		e.members[at].table.Vacate(dir, founder)
	}
}

func (e *Engine) adoptOrphan(dir layout.Dir, z layout.Znode) {
	if a, err := e.access(); err == nil {
		e.keeper.Examine(a, dir, z, func(bool) {})
	}
}

func (e *Engine) lapsed(hold *Hold) {
	if e.config.Lapsed != nil {
		e.config.Lapsed(hold)
	}
}
