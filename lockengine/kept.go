package lockengine

import (
	"cmp"
	"container/list"
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/durable"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// kept is a durable lease that a stream keeps renewing. It depends on no session, and to drop it leaves
// nothing to do: its znodes go when their time is up.
type kept struct {
	e       *Engine
	client  Client
	tenant  string
	lease   durable.Lease
	grant   Grant
	renewal durable.Renewal
	// elements are its places in Engine.kept.
	elements []*list.Element

	state         keptState
	promisedUntil loop.Time
	told          told
	downgraded    bool
	// cutOff is set while the last renewal has had no answer from ZooKeeper.
	cutOff bool
}

// told is how much the client knows.
type told uint8

const (
	// The zero value is nothing here: it may have heard of the grant from another stream.
	_ told = iota
	// untold: the lease is new, and nobody has been promised anything.
	untold
	granted
)

type keptState uint8

const (
	resting keptState = iota
	renewing
	// behind: a renewal is in flight, and another must follow it.
	behind
	over
)

var keptMoves = loop.Moves[keptState]{
	resting:  {renewing, over},
	renewing: {resting, behind, over},
	behind:   {behind, resting, over},
	over:     {over},
}

func (e *Engine) keep(spec *Spec, client Client, handle layout.Handle, lease durable.Lease, b layout.Bookmark) *kept {
	k := &kept{e: e, client: client, tenant: spec.Tenant, lease: lease, downgraded: spec.Shared, promisedUntil: e.loop.Now()}
	k.renewal = durable.Renewal{TTL: spec.TTL, Downgrade: spec.Shared, Unwanted: func() bool { return k.state == over && !k.renewal.Shorten }}
	if k.grant = (Grant{Handle: &handle, CanDowngrade: spec.canDowngrade(lease.Dirs)}); len(spec.LeaseID) > 0 {
		k.grant.Ticket = handle.Ticket()
	}
	for i, name := range spec.Names {
		if e.kept[name] == nil {
			e.kept[name] = list.New()
		}
		k.grant.Tokens, k.elements = append(k.grant.Tokens, b.Marks[i].Token), append(k.elements, e.kept[name].PushBack(k))
	}
	e.streamed.add(k.tenant, len(k.elements))
	return k
}

// renewKept makes the streams of a name's durable leases notice a revocation at once.
func (e *Engine) renewKept(name string, token int64) {
	for element := cmp.Or(e.kept[name], list.New()).Front(); element != nil; element = element.Next() {
		if k, _ := element.Value.(*kept); token == 0 || slices.Contains(k.grant.Tokens, token) {
			k.Renew()
		}
	}
}

func (k *kept) Durable() bool { return true }

func (k *kept) Renew() (answerNow bool) {
	if k.state != resting {
		keptMoves.Make(&k.state, max(k.state, behind))
		return false
	}
	keptMoves.Make(&k.state, renewing)
	renewal := k.renewal
	k.e.keeper.Renew(k.lease, renewal, func(until loop.Time, err *Error) {
		if k.state == over {
			return
		}
		again := k.state == behind
		keptMoves.Make(&k.state, resting)
		err = cmp.Or(k.e.objectionToToken(k.grant.Tokens[0]), err)
		switch k.cutOff = err != nil && err.Reason == NoZooKeeper; {
		case k.cutOff && k.told == granted: // the promise stands, and may outlast the outage
			k.client.Renewed()
		case err != nil:
			k.fail(err)
		default:
			k.renewed(until, renewal)
		}
		if again && k.state == resting {
			k.Renew()
		}
	})
	return false
}

func (k *kept) renewed(until loop.Time, by durable.Renewal) {
	k.promisedUntil = until
	if k.told != granted {
		k.client.Granted(k.grant)
		return
	}
	if by.Downgrade && !k.downgraded {
		k.downgraded = true
		k.client.Downgraded()
	}
	k.client.Renewed()
}

func (k *kept) fail(err *Error) {
	if err == durable.ErrOver && k.e.loop.Now() < k.promisedUntil {
		err = fault.ErrVanished
	}
	client := k.client
	k.stop()
	client.Failed(err, nil)
}

func (k *kept) stop() {
	keptMoves.Make(&k.state, over)
	for i, element := range k.elements {
		name := k.lease.Dirs[i].Name
		if k.e.kept[name].Remove(element); k.e.kept[name].Len() == 0 {
			delete(k.e.kept, name)
		}
	}
	k.e.streamed.add(k.tenant, -len(k.elements))
	k.elements = nil
}

func (k *kept) Release() {
	k.stop()
	k.e.keeper.Release(k.lease, func(_ *Hold, err *Error) { k.client.Released(err) })
}

func (k *kept) Drop() {
	if k.told == untold && k.state != over {
		k.e.keeper.Undo(k.lease)
	}
	k.client = nobody{}
	k.stop()
}

func (k *kept) Forfeit() {
	k.client = nobody{}
	k.Release()
}

func (k *kept) Detach() (forGood bool) { return true }

func (k *kept) Downgrade() *Error {
	if k.told != granted || !k.grant.CanDowngrade || k.renewal.Downgrade {
		return errCannotDowngrade
	}
	k.renewal.Downgrade = true
	k.Renew()
	return nil
}

func (k *kept) Promise(from loop.Time, ttl time.Duration) loop.Time {
	k.told = granted
	return min(from+ttl, k.promisedUntil)
}

func (k *kept) PromisedUntil() loop.Time { return k.promisedUntil }

func (k *kept) Shorten(span time.Duration) { k.renewal.TTL, k.renewal.Shorten = span, true }

func (k *kept) CutOff(time.Duration) bool { return k.cutOff }

func (k *kept) Progressing() bool {
	return slices.ContainsFunc(k.e.members, func(m *member) bool { return m.healthy() && m.s.Active() })
}
