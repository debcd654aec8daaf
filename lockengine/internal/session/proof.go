package session

import (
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
// A handshake goes to the leader directly, so one write after it, which shows that this leader
// still had a quorum, is enough.
type proof struct {
	until   loop.Time
	timeout time.Duration
	// firsts are writes that wait for their second.
	firsts []RoundTrip
	// If pending, the next write proves that the leader has heard of the session since heard.
	pending bool
	heard   loop.Time
}

// RoundTrip is when a write was sent and when it was answered.
type RoundTrip struct{ Sent, Answered loop.Time }

// DriftMargin is the part of a span that is given up in case two clocks run at different rates.
func DriftMargin(span time.Duration) time.Duration { return span / 50 }

func (p *proof) connected(h store.Handshake) {
	p.timeout, p.firsts = h.Timeout, nil
	p.pending, p.heard = true, h.SentAt
}

// wrote takes a successful write, which was sent after the previous one was answered.
func (p *proof) wrote(write RoundTrip) {
	if p.pending {
		p.until = max(p.until, p.heard+p.timeout-DriftMargin(p.timeout))
		p.pending = false
	}
	halfTick := p.timeout / 4 // a session lasts two ticks or more
	for len(p.firsts) > 0 && write.Sent-p.firsts[0].Answered > halfTick+DriftMargin(halfTick) {
		p.pending, p.heard = true, p.firsts[0].Sent
		p.firsts = p.firsts[1:]
	}
	if n := len(p.firsts); n == 0 || write.Sent-p.firsts[n-1].Sent > p.timeout/40 {
		p.firsts = append(p.firsts, write)
	}
}
