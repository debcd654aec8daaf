package sim

import (
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/wire"
)

// responded judges a message as its broker sends it.
func (m *model) responded(s *stream, response *pb.AcquireResponse) {
	r, grant := s.request, response.GetGranted()
	for _, token := range tokensOf(grant) {
		m.grants[token] = token != 0
	}
	switch {
	case response.GetReleased() != nil:
		m.checkReleased(s)
		r.releasedAt = m.w.Now()
	case grant == nil:
	case r.bound():
		m.granted(r, grant)
	case r.tokens != nil && s.first.GetResume().GetTicket() != nil && s.openedAt > r.grantedAt && !slices.Equal(r.tokens, tokensOf(grant)):
		m.w.failf(fencing, "a resume changed the tokens of %s from %v to %v", r.name, r.tokens, tokensOf(grant))
	}
}

// checkReleased allows a released znode to linger only where its session has someone to hand on to.
func (m *model) checkReleased(s *stream) {
	r := s.request
	if r.znodes == 0 || r.mayLinger() {
		return
	}
	for _, own := range m.znodes {
		handedOn := own.request != r
		for _, other := range m.znodes {
			handedOn = handedOn || other.request != r && other.dir == own.dir && other.session == own.session
		}
		if !handedOn && !m.anySpoilt() {
			m.w.failf(answers, "%s is told released, but its lock is neither free nor handed on", r.name)
		}
	}
}

// mayLinger reports whether a znode of the request may outlast its release. One from an earlier
// stream may yet turn up. And a broker may hand the lock on to a waiter that has moved, or that
// then moves, after which nothing waits for the deletion.
func (r *request) mayLinger() bool {
	return r.ask.GetMinHold() != nil || slices.ContainsFunc(r.stream.broker.streams, func(s *stream) bool {
		return s.request.stream.number > 1 && s.request.meets(r)
	})
}

func (r *request) meets(other *request) bool {
	return slices.ContainsFunc(r.names, func(name string) bool { return slices.Contains(other.names, name) })
}

func (m *model) anySpoilt() bool { return slices.ContainsFunc(m.requests, (*request).exempt) }

// refused judges the error that a stream ends with.
func (m *model) refused(s *stream, err *wire.Error) {
	r := s.request
	rival := func(other *request) bool {
		return (other != r || s.number > 1) && other.meets(r) && other.contendedSince(r.startedAt)
	}
	otherKind := func(other *request) bool {
		return rival(other) && (other.ask.GetPermits() != r.ask.GetPermits() || (other.ask.GetCampaign() == nil) != (r.ask.GetCampaign() == nil))
	}
	var sound bool
	switch err.Reason {
	case pb.Reason_REASON_BUSY:
		if sound = r.ask.GetWait() != nil && slices.ContainsFunc(m.requests, rival); err.Deadlock != nil {
			m.checkVictim(r, err)
			return
		}
	case pb.Reason_REASON_KIND_MISMATCH:
		sound = slices.ContainsFunc(m.requests, otherKind)
	case pb.Reason_REASON_REVOKED:
		sound = m.revokes > 0
	case pb.Reason_REASON_LIMIT_EXCEEDED:
		sound = m.w.sessionBudget > 0
	case pb.Reason_REASON_INVALID_REQUEST, pb.Reason_REASON_INTERNAL:
	default:
		sound = true
	}
	if !sound {
		m.w.failf(answers, "%s is refused with %v for no cause: %v", r.name, err.Reason, err)
	}
}

// contendedSince reports whether the request has held or awaited its names at some moment since then.
func (r *request) contendedSince(then time.Duration) bool {
	if r.releasedAt > 0 && !r.mayLinger() {
		return r.releasedAt >= then
	}
	m := r.w.model
	// The gate of a turn that an outsider has deleted stays for as long as the turn's promise.
	hadTurn := r.unfair() && (m.spoiltTurns[r.dirs[0]] || m.turns[r.dirs[0]] > 0 || m.turnGoneAt[r.dirs[0]] >= then)
	return !r.done || r.doneAt >= then || r.znodes > 0 || r.znodeGoneAt >= then || hadTurn
}

// heldSince reports whether a timed lease has been live from then until now.
func (r *request) heldSince(then time.Duration) bool {
	return !r.bound() && r.grantedAt < then && r.holds() && (r.calls == nil || r.calls.revivedAt < then)
}

// check asks a broker whether a request's token is current, and judges the answer.
func (m *model) check(b *broker, r *request, done func(current bool, err *lockengine.Error)) {
	name, token, askedAt := r.names[0], r.tokens[0], m.w.Now()
	// A revocation marks a durable lease only under the name that it was given.
	revoked := r.revokedAt > 0 && (len(r.names) == 1 || r.durableAt == 0)
	over := r.releasedAt > 0 || revoked || slices.ContainsFunc(m.requests, func(other *request) bool {
		return other.tokenOn(name) > token && !fitTogether(r, other) && !other.exempt()
	})
	m.w.logf(b.name, "is asked to check %s", r.name)
	b.loop.Do(func() {
		b.engine.Check(name, token, func(current bool, err *lockengine.Error) {
			m.w.logf(b.name, "has checked %s: %v, %v", r.name, current, err)
			if err == nil && (current && over && !r.exempt() || !current && r.heldSince(askedAt) && m.revokes == 0) {
				m.w.failf(answers, "check says %v of %s, which was true at no moment of the call", current, r.name)
			}
			done(current, err)
		})
	})
}

// revoke asks a broker to revoke a token, or all if it is 0, and judges the answer.
func (m *model) revoke(b *broker, name string, token int64) {
	askedAt := m.w.Now()
	m.revokes++
	m.w.logf(b.name, "is asked to revoke %q, token %d", name, token)
	b.loop.Do(func() {
		b.engine.Revoke(name, token, func(revoked []int64, err *lockengine.Error) {
			m.w.logf(b.name, "has revoked %v: %v", revoked, err)
			for _, r := range m.requests {
				theirs := r.tokenOn(name)
				meant := theirs != 0 && (token == 0 || token == theirs)
				switch hit := slices.Contains(revoked, theirs); {
				case hit && !meant:
					m.w.failf(answers, "a revoke of the token %d hit %s", token, r.name)
				case hit && r.revokedAt == 0:
					r.revokedAt = m.w.Now()
				case !hit && meant && err == nil && m.revokes == 1 && r.heldSince(askedAt):
					m.w.failf(answers, "a revoke missed %s, which held throughout", r.name)
				}
			}
		})
	})
}

// renewed judges the answer to RenewLease.
func (m *model) renewed(r *request, err *lockengine.Error) {
	switch {
	case err == nil:
	case err.Reason == lockengine.Invalid, err.Reason == lockengine.Revoked && m.revokes == 0,
		err.Reason == lockengine.LeaseExpired && r.ask.GetMaxHold() == nil && r.holds():
		m.w.failf(answers, "%s cannot renew, for no cause: %v", r.name, err)
	}
}
