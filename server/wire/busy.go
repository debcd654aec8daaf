package wire

import (
	"fmt"
	"strings"

	"github.com/lockbroker/lockbroker/lockengine"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// A message travels in a header, so it spells out only the start of a long cycle.
const (
	spelledSteps = 6
	spelledRunes = 100
	// listedSteps keeps the detail within a client's 8 KiB of headers, for names of a usual length.
	listedSteps = 16
)

// Refusal is FromEngine with all that the caller may read of the lock's state and of a deadlock.
func Refusal(cause *lockengine.Error, state *lockengine.State, mayRead func(name string) bool) *Error {
	err := FromEngine(cause)
	if state != nil && mayRead(state.Name) {
		err.State = state
	}
	if cause.Deadlock == nil {
		return err
	}
	err.Deadlock = &pb.Deadlock{}
	var parts []string
	for i, step := range cause.Deadlock[:min(len(cause.Deadlock), listedSteps)] {
		text := "a lock that you may not read, whose holder"
		if mayRead(step.Name) {
			text = fmt.Sprintf("%.*q behind %.*q, which", spelledRunes, step.Name, spelledRunes, step.BlockedBy)
		} else {
			step = lockengine.Step{}
		}
		if err.Deadlock.Cycle = append(err.Deadlock.Cycle, &pb.DeadlockStep{Name: step.Name, BlockedBy: step.BlockedBy}); i < spelledSteps {
			parts = append(parts, "waits for "+text)
		}
	}
	end := "is this caller"
	if more := len(cause.Deadlock) - len(parts); more > 0 {
		end = fmt.Sprintf("leads back to this caller through %d more waits", more)
	}
	err.Message = "deadlock: this caller " + strings.Join(append(parts, end), " ")
	return err
}
