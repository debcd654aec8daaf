package session

import (
	"cmp"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// proof knows until when ZooKeeper cannot have expired a session.
//
// Replies to pings and reads prove nothing, as a server that is cut off from the quorum goes on
// sending them. One write does not either: a follower reports its sessions to the leader only in
// its answer to the leader's next ping. Three writes on one connection do. If the first was sent at
// T, the second more than half a tick after the first's reply, and the third after the second's
// reply, then the leader has heard of the session since T.
//
// An observer may report in that way to a follower, which then does so to the leader. Three writes
// show only that the follower has heard, so the third is the first of three more.
//
// A handshake goes to the leader directly, so one write after it, which shows that this leader
// still had a quorum, is enough.
type proof struct {
	until             loop.Time
	timeout, halfTick time.Duration
	// hops lead from the session's server to the leader.
	hops []hop
}

// hop is a link over which a server reports its sessions when it is pinged.
type hop struct {
	// firsts wait for their second. The server had heard of the session since Sent, by Answered.
	firsts []RoundTrip
	// If pending, the next write proves that the far end has heard of the session since heard.
	pending bool
	heard   loop.Time
}

// RoundTrip is when a write was sent and when it was answered.
type RoundTrip struct{ Sent, Answered loop.Time }

// DriftMargin is the part of a span that is given up in case two clocks run at different rates.
func DriftMargin(span time.Duration) time.Duration { return span / 50 }

func (p *proof) connected(h store.Handshake) {
	p.timeout, p.halfTick, p.hops = h.Timeout, h.Timeout/4, nil // a session lasts two ticks or more
	if h.Observers {
		// Two hops at that pace would cost half of the timeout. The shortest session lasts two ticks too.
		p.halfTick = min(p.halfTick, max(cmp.Or(h.MinTimeout, h.Timeout)/4, h.Timeout/8))
		p.hops = append(p.hops, hop{})
	}
	p.hops = append(p.hops, hop{pending: true, heard: h.SentAt})
}

// wrote takes a successful write, which was sent after the previous one was answered. It reports
// whether one more would take the proof further.
func (p *proof) wrote(write RoundTrip) (again bool) {
	// If arrived, the near end of the next hop has heard of the session since heard.
	heard, arrived := write.Sent, true
	for i := range p.hops {
		h := &p.hops[i]
		if n := len(h.firsts); arrived && (n == 0 || heard-h.firsts[n-1].Sent > p.timeout/40) {
			h.firsts = append(h.firsts, RoundTrip{Sent: heard, Answered: write.Answered})
		}
		heard, arrived, h.pending = h.heard, h.pending, false
		for len(h.firsts) > 0 && write.Sent-h.firsts[0].Answered > p.halfTick+DriftMargin(p.halfTick) {
			h.pending, h.heard, again = true, h.firsts[0].Sent, true
			h.firsts = h.firsts[1:]
		}
	}
	if arrived {
		p.until = max(p.until, heard+p.timeout-DriftMargin(p.timeout))
	}
	return again
}
