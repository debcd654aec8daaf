// Package history is what lock clients saw during a run, and the checks that judge it.
//
// All times are readings of one clock. A call is stamped before it is made and an answer after it
// has come, so a slow recorder can hide a violation but never invent one.
package history

import (
	"fmt"
	"math"
	"time"
)

// Time is the time since the run began.
type Time = time.Duration

// Never stands for an event that did not happen, or an answer that did not come.
const Never Time = math.MaxInt64

// History is every grant of a run, and every question about one.
type History struct {
	Holds     []Hold
	Questions []Question
}

// Hold is one grant of one name. A request for several names makes one for each.
type Hold struct {
	Client int
	Name   string
	Token  int64
	Unfair bool
	Shared bool
	// Permits is above zero for a semaphore.
	Permits int

	Asked Time
	// Queued is since when the request is known to have kept its place, or Never.
	Queued  Time
	Granted Time
	// Downgrading is when the client stopped writing, and Downgraded when that was confirmed.
	Downgrading, Downgraded Time
	// Until is when the client released, or its deadline if that came first.
	Until Time
	// Released is when a broker confirmed the release.
	Released Time
	Lost     bool
}

// Question is a check or a revoke of a token that had been granted by then.
type Question struct {
	Client int
	Name   string
	Token  int64
	Revoke bool
	// Answered is Never if the call failed.
	Asked, Answered Time
	// Yes means that the token was current, or that this call revoked it.
	Yes bool
}

// believed is false for a grant that ran out before the client could note it.
func (h Hold) believed() bool { return h.Granted < h.Until }

func (h Hold) exclusive() bool { return !h.Shared && h.Permits == 0 }

func (h Hold) exclusiveAt(at Time) bool { return h.exclusive() && at < h.Downgrading }

func (h Hold) String() string {
	return fmt.Sprintf("{client %d, token %#x, unfair %t, shared %t, lost %t: asked %s, queued %s, granted %s, downgrading %s, until %s, released %s}",
		h.Client, h.Token, h.Unfair, h.Shared, h.Lost,
		stamp(h.Asked), stamp(h.Queued), stamp(h.Granted), stamp(h.Downgrading), stamp(h.Until), stamp(h.Released))
}

func stamp(at Time) string {
	if at == Never {
		return "never"
	}
	return fmt.Sprintf("%.4fs", at.Seconds())
}

// byName splits the history, as names never interact.
func (h History) byName() map[string]History {
	parts := map[string]History{}
	for _, hold := range h.Holds {
		part := parts[hold.Name]
		part.Holds = append(part.Holds, hold)
		parts[hold.Name] = part
	}
	for _, question := range h.Questions {
		part := parts[question.Name]
		part.Questions = append(part.Questions, question)
		parts[question.Name] = part
	}
	return parts
}
