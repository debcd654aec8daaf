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

// Contender translates a holder or waiter.
func Contender(c lockengine.Contender) *pb.Contender {
	out := &pb.Contender{
		Owner:        c.Owner,
		Mode:         pb.Mode_MODE_EXCLUSIVE,
		Policy:       pb.Policy_POLICY_FAIR,
		FencingToken: c.Token,
		Since:        timestamppb.New(c.Since),
		Age:          durationpb.New(max(time.Since(c.Since), 0).Round(time.Millisecond)),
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
