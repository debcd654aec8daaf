package lease

import (
	"context"
	"strings"
	"time"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// Outcome is how a wait or a hold ended: one of the constants, or the OutcomeOf a failure.
type Outcome string

// The outcomes of a wait.
const (
	Granted   Outcome = "granted"
	Cancelled Outcome = "cancelled"
	// Interrupted means that the stream went away. A resume may continue the wait.
	Interrupted Outcome = "interrupted"
)

// The outcomes of a hold.
const (
	Released Outcome = "released"
	// Closed means that the end of the stream freed the lock.
	Closed Outcome = "closed"
	// Moved means that the lease has been resumed, or has been left for its client to resume.
	Moved Outcome = "moved"
	Lost  Outcome = "lost"
)

var outcomesOfReasons = func() map[pb.Reason]Outcome {
	outcomes := map[pb.Reason]Outcome{}
	for number, name := range pb.Reason_name {
		outcomes[pb.Reason(number)] = Outcome(strings.ToLower(strings.TrimPrefix(name, "REASON_")))
	}
	return outcomes
}()

// OutcomeOf names a reason: REASON_BUSY is "busy".
func OutcomeOf(reason pb.Reason) Outcome { return outcomesOfReasons[reason] }

// Account describes a wait or a hold that has ended.
type Account struct {
	// Context is the stream's. It may be done.
	Context         context.Context
	Names           []string
	Owner, Identity string
	// Token is zero if the stream was never granted.
	Token   int64
	Resumed bool
	Outcome Outcome
	// Loss is why a hold was Lost.
	Loss pb.Reason
	// It ended Ago before now, and took Duration on this stream.
	Duration, Ago time.Duration
}

// Observer hears of every request. It is called on the loop, so it must not block.
type Observer interface {
	// Resumed reports a request that continues an earlier one. A holder's has no wait.
	Resumed(holder bool)
	WaitEnded(Account)
	HoldEnded(Account)
}
