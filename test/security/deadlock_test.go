package security

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

func (s *secured) holdAsScope(t *testing.T, token, name, owner string) *pb.Scope {
	grant := next(t, s.open(t, token, &pb.AcquireRequest{Name: name, Owner: owner})).GetGranted()
	return &pb.Scope{Blocked: true, Holds: []*pb.HeldLock{{Name: name, FencingToken: grant.GetFencingToken()}}}
}

func TestDeadlockAndChainShowOnlyWhatMayBeRead(t *testing.T) {
	t.Parallel()
	s := startSecured(t)
	ours := s.holdAsScope(t, billingToken, "billing/1", "us")
	next(t, s.open(t, opsToken, &pb.AcquireRequest{Name: "billing/1", Scope: s.holdAsScope(t, opsToken, "payroll/secret", "secret owner")}))
	next(t, s.open(t, opsToken, &pb.AcquireRequest{Name: "payroll/secret", Scope: s.holdAsScope(t, opsToken, "billing/2", "them")}))
	for token, want := range map[string]string{opsToken: "payroll/secret", billingToken: ""} {
		harness.Eventually(t, "the chain", func() bool {
			state, err := s.as(t, token).Inspect(t.Context(), "billing/2")
			must(t, err)
			waits := state.GetHolders()[0].GetWaitsFor()
			return len(waits) == 1 && waits[0].GetName() == want
		})
	}

	refusal := status.Convert(ending(t, s.open(t, billingToken, &pb.AcquireRequest{Name: "billing/2", Scope: ours})))
	harness.Equal(t, "the code", refusal.Code(), codes.Aborted)
	harness.Equal(t, "the message", refusal.Message(), `deadlock: this caller waits for "billing/2" behind "them", which `+
		`waits for a lock that you may not read, whose holder waits for "billing/1" behind "us", which is this caller`)
	harness.Equal(t, "a secret in the details", strings.Contains(fmt.Sprint(refusal.Details()), "secret"), false)
}

func TestScopeCannotClaimALockThatItsCallerMayNotHold(t *testing.T) {
	t.Parallel()
	s := startSecured(t)
	theirs := s.holdAsScope(t, opsToken, "payroll/1", "")
	ours := s.holdAsScope(t, opsToken, "billing/1", "")
	limited := s.open(t, opsToken, &pb.AcquireRequest{Name: "payroll/1", Scope: ours, Wait: durationpb.New(3 * time.Second)})
	next(t, s.open(t, billingToken, &pb.AcquireRequest{Name: "billing/1", Scope: theirs}))
	harness.Equal(t, "the end of the wait", status.Convert(ending(t, limited)).Message(), `"payroll/1" is busy`)
}
