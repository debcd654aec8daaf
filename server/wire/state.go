package wire

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// LockState translates a name's state.
func LockState(state *lockengine.State) *pb.LockState {
	out := &pb.LockState{
		Name:        state.Name,
		Path:        state.Path,
		Permits:     state.Kind.Permits,
		HolderCount: uint32(state.HolderCount),
		WaiterCount: uint32(state.WaiterCount),
	}
	switch state.Kind.Class {
	case layout.Exclusive:
		out.Kind = pb.Kind_KIND_LOCK
	case layout.Semaphore:
		out.Kind = pb.Kind_KIND_SEMAPHORE
	case layout.Election:
		out.Kind = pb.Kind_KIND_ELECTION
	default:
	}
	for _, c := range state.Holders {
		out.Holders = append(out.Holders, Contender(c))
	}
	for _, c := range state.Waiters {
		out.Waiters = append(out.Waiters, Contender(c))
	}
	return out
}

// LockStateWithWaits also says what the holders wait for, as far as the caller may read that.
func LockStateWithWaits(state *lockengine.State, mayRead func(name string) bool) *pb.LockState {
	out := LockState(state)
	for i, c := range state.Holders {
		for _, p := range c.Awaited(state.Name) {
			wait := &pb.Wait{Age: ageOf(time.UnixMilli(c.Wait.Since))}
			if mayRead(p.Name) {
				wait.Name = p.Name
			}
			out.Holders[i].WaitsFor = append(out.Holders[i].WaitsFor, wait)
		}
	}
	return out
}

func ageOf(since time.Time) *durationpb.Duration {
	return durationpb.New(max(time.Since(since), 0).Round(time.Millisecond))
}

// Contender translates a holder or waiter.
func Contender(c lockengine.Contender) *pb.Contender {
	out := &pb.Contender{
		Owner:        c.Owner,
		Mode:         pb.Mode_MODE_EXCLUSIVE,
		Policy:       pb.Policy_POLICY_FAIR,
		FencingToken: c.Token,
		Since:        timestamppb.New(c.Since),
		Age:          ageOf(c.Since),
		Value:        c.Value,
		Revoked:      c.Revoked,
		Foreign:      c.Kind.Class == layout.Foreign,
		Znode:        c.Name,
	}
	if c.Durable() {
		out.ExpiresIn, out.Released = durationpb.New(c.ExpiresIn.Round(time.Millisecond)), c.Released
	}
	if c.Granted.After(c.Since) {
		out.Waited = durationpb.New(c.Granted.Sub(c.Since))
	}
	if c.Kind.Class == layout.Shared {
		out.Mode = pb.Mode_MODE_SHARED
	}
	if c.Unfair {
		out.Policy = pb.Policy_POLICY_UNFAIR
	}
	return out
}
