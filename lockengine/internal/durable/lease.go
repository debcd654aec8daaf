package durable

import (
	"math"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

var (
	// ErrOver answers a change to a lease that has lapsed or been released.
	ErrOver = fault.Errorf(fault.LeaseExpired, "the lease has lapsed or been released")
	// ErrHeldTooLong answers a renewal after the maximum hold.
	ErrHeldTooLong = fault.Errorf(fault.LeaseExpired, "the lease has reached its maximum hold")
	// ErrRevoked answers one to a lease that has been revoked.
	ErrRevoked = fault.Errorf(fault.Revoked, "the lock was revoked")
)

// Lease is where a lease's znodes are: one in each directory.
type Lease struct {
	Dirs   []layout.Dir
	Znodes []layout.Znode
}

// Renewal is what a holder asks for.
type Renewal struct {
	TTL time.Duration
	// Shorten is the holder's word that it relies on no earlier promise for longer than TTL.
	Shorten bool
	// Downgrade makes an exclusive lease a shared one.
	Downgrade bool
	// Unwanted, if not nil, says that its client has gone.
	Unwanted func() bool
}

// Renew gives the end of the promise that its write allows.
func (k *Keeper) Renew(l Lease, r Renewal, done func(until loop.Time, err *fault.Error)) {
	until := loop.Time(math.MaxInt64)
	k.change(l, r.Unwanted, func(z *znode) (edit, *fault.Error) {
		now, span, record := k.Loop.Now(), r.TTL, z.record
		if record.MaxHold > 0 {
			span = min(span, record.MaxHold.Duration()-k.heldFor(z))
		}
		switch {
		case record.Revoked:
			return edit{}, ErrRevoked
		case span <= 0 && !record.Released:
			return edit{}, ErrHeldTooLong
		case record.Released || z.promised(now) == 0:
			return edit{}, ErrOver
		}
		record.Session = 0
		if until = min(until, now+span); r.Shorten {
			record.TTL = layout.MillisOf(span)
		} else {
			record.TTL = layout.MillisOf(max(span, z.promised(now)))
		}
		return edit{record: record, downgrade: r.Downgrade && z.Kind.Class == layout.Exclusive}, nil
	}, func(err *fault.Error) { done(until, err) })
}

// promised is at most what is left of the promises that rest on the znode.
func (z *znode) promised(now loop.Time) time.Duration {
	return max(z.writtenBy+z.record.TTL.Duration()-now, 0)
}

// Release gives the hold that it ended, or nil. The znodes stay for what is left of a minimum hold.
func (k *Keeper) Release(l Lease, done func(*Hold, *fault.Error)) {
	var ended *Hold
	k.change(l, nil, func(z *znode) (edit, *fault.Error) {
		record := z.record
		if ended = nil; !record.Released && !record.Revoked && z.promised(k.Loop.Now()) > 0 {
			ended = k.holdOf(z)
		}
		record.Released, record.TTL = true, 0
		return edit{record: record, remove: k.Loop.Now() >= z.minHoldEnds()}, nil
	}, func(err *fault.Error) {
		switch err {
		case nil:
			done(ended, nil)
		case ErrOver:
			done(nil, nil)
		default:
			done(nil, err)
		}
	})
}

// Undo frees a lease that its maker has told nobody of. Any other broker renews it before it does.
func (k *Keeper) Undo(l Lease) {
	k.change(l, nil, func(z *znode) (edit, *fault.Error) {
		if z.version != 0 || z.Kind != l.Znodes[0].Kind {
			return edit{}, ErrOver
		}
		return edit{remove: true}, nil
	}, func(*fault.Error) {})
}

// Revoke stops renewals and ends a minimum hold. The promise runs out, unless the holder releases.
func (k *Keeper) Revoke(l Lease, done func(revoked bool, err *fault.Error)) {
	k.change(l, nil, func(z *znode) (edit, *fault.Error) {
		record := z.record
		record.Revoked, record.MinHold, record.TTL = true, 0, layout.MillisOf(z.promised(k.Loop.Now()))
		return edit{record: record, remove: record.TTL == 0}, nil
	}, func(err *fault.Error) {
		if err == ErrOver {
			done(false, nil)
		} else {
			done(err == nil, err)
		}
	})
}
