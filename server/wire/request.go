package wire

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// Errorf builds an Error.
func Errorf(reason pb.Reason, format string, args ...any) *Error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *Error {
	return Errorf(pb.Reason_REASON_INVALID_REQUEST, format, args...)
}

// Request reads a stream's first message. The rules that do not depend on the wire format are the
// engine's to check.
func Request(m *pb.AcquireRequest) (spec lockengine.Spec, err *Error) {
	if rule := brokenRule(m); rule != "" {
		return spec, invalid("%s", rule)
	}
	spec = lockengine.Spec{
		Names:    m.GetNames(),
		Shared:   m.GetMode() == pb.Mode_MODE_SHARED,
		Unfair:   m.GetPolicy() == pb.Policy_POLICY_UNFAIR,
		Permits:  m.GetPermits(),
		Election: m.GetCampaign() != nil,
		Value:    m.GetCampaign().GetValue(),
		Owner:    m.GetOwner(),
		Wait:     lockengine.Forever,
		TTL:      m.GetTtl().AsDuration(),
		MinHold:  m.GetMinHold().AsDuration(),
		MaxHold:  min(m.GetMaxHold().AsDuration(), longestWait),
		LeaseID:  m.GetLeaseId(),
	}
	for _, h := range m.GetScope().GetHolds() {
		spec.Scope.Holds = append(spec.Scope.Holds, lockengine.HeldLock{Name: h.GetName(), Token: h.GetFencingToken(), Certain: m.GetScope().GetBlocked()})
	}
	if spec.Scope.GivesUpIn = min(m.GetScope().GetGivesUpIn().AsDuration(), longestWait); len(spec.Names) == 0 {
		spec.Names = []string{m.GetName()}
	}
	if m.GetWait() != nil {
		spec.Wait = min(m.GetWait().AsDuration(), longestWait)
	}
	if resume := m.GetResume(); resume != nil {
		spec.Resume = &lockengine.Resume{
			Attempt:   resume.GetAttempt(),
			Ticket:    resume.GetTicket(),
			Remaining: min(resume.GetRemaining().AsDuration(), spec.TTL),
			Bookmark:  resume.GetBookmark(),
			HeldFor:   resume.GetHeldFor().AsDuration(),
		}
	}
	return spec, nil
}

// LeaseRequest reads an AcquireLease call.
func LeaseRequest(m *pb.AcquireLeaseRequest) (lockengine.Spec, *Error) {
	if m.GetTtl().AsDuration() <= 0 {
		return lockengine.Spec{}, invalid(`ttl: is required, and must be above zero; it is how long the lease lasts without a renewal, such as "60s"`)
	}
	spec, err := Request(&pb.AcquireRequest{
		Name: m.GetName(), Names: m.GetNames(), Ttl: m.GetTtl(), Wait: m.GetWait(), Owner: m.GetOwner(),
		Mode: m.GetMode(), Permits: m.GetPermits(), Campaign: m.GetCampaign(),
		MinHold: m.GetMinHold(), MaxHold: m.GetMaxHold(), LeaseId: []byte(m.GetLeaseId()), Scope: m.GetScope(),
	})
	if spec.Detached = true; m.GetLeaseId() != "" && !m.GetFirstAttempt() {
		spec.Resume = &lockengine.Resume{}
	}
	return spec, err
}

// Handle reads the lease of a RenewLease or ReleaseLease call.
func Handle(lease string) (layout.Handle, *Error) {
	handle, ok := layout.ParseHandle(lease)
	switch {
	case ok:
		return handle, nil
	case lease == "":
		return handle, invalid("lease: is required; it is the text that came with the grant")
	default:
		return handle, invalid("lease: is not the text that comes with a grant, or has been cut short")
	}
}

// longestWait keeps sums of times from overflowing.
const longestWait = 100 * 365 * 24 * time.Hour

func brokenRule(m *pb.AcquireRequest) string {
	_, knownPolicy := pb.Policy_name[int32(m.GetPolicy())]
	_, knownMode := pb.Mode_name[int32(m.GetMode())]
	switch {
	case m.GetRelease() && m.GetResume() == nil:
		return "release: cannot be the first message, which must be a request with a name"
	case m.GetShortenTtl() != nil:
		return "shorten_ttl: goes with a heartbeat"
	case m.GetHeartbeat() != 0:
		return "heartbeat: cannot be the first message, which must be a request with a name"
	case m.GetDowngrade():
		return "downgrade: cannot be the first message, which must be a request with a name"
	case m.GetName() != "" && len(m.GetNames()) > 0:
		return "names: give either name or names, not both"
	case !knownPolicy:
		return fmt.Sprintf("policy: must be POLICY_FAIR or POLICY_UNFAIR, and is %d", m.GetPolicy())
	case !knownMode:
		return fmt.Sprintf("mode: must be MODE_EXCLUSIVE or MODE_SHARED, and is %d", m.GetMode())
	case negative(m.GetWait()):
		return "wait: must be a duration of zero or more"
	case negative(m.GetTtl()) || (m.GetTtl() != nil && m.GetTtl().AsDuration() == 0):
		return "ttl: must be a duration above zero; leave it out for a stream-bound lease"
	case negative(m.GetMinHold()), negative(m.GetMaxHold()):
		return "min_hold, max_hold: must be durations of zero or more"
	case m.GetTtl() == nil && len(m.GetLeaseId()) > 0:
		return "lease_id: only a timed lease can be resumed, so it needs a ttl"
	case negative(m.GetResume().GetRemaining()),
		len(m.GetResume().GetTicket()) > 0 && m.GetResume().GetRemaining() == nil && !m.GetRelease():
		return "resume.remaining: must be a duration of zero or more, and is required with a ticket"
	}
	return ""
}

func negative(d *durationpb.Duration) bool { return d != nil && (!d.IsValid() || d.AsDuration() < 0) }

// CheckLater checks a message that follows the request.
func CheckLater(m *pb.AcquireRequest) *Error {
	if m.GetName() != "" || len(m.GetNames()) > 0 {
		return invalid("name: a stream carries one request; open another stream for another lock")
	}
	commands := 0
	for _, set := range [...]bool{m.GetRelease(), m.GetHeartbeat() != 0, m.GetDowngrade()} {
		if set {
			commands++
		}
	}
	if commands != 1 || hasRequestFields(m) {
		return invalid("a message after the first must have exactly one of release, heartbeat and downgrade, and nothing else")
	}
	if short := m.GetShortenTtl(); short != nil && (m.GetHeartbeat() == 0 || negative(short)) {
		return invalid("shorten_ttl: must be a duration of zero or more, and goes with a heartbeat")
	}
	return nil
}

func hasRequestFields(m *pb.AcquireRequest) bool {
	return m.GetPolicy() != 0 || m.GetWait() != nil || m.GetTtl() != nil || m.GetOwner() != "" || m.GetMode() != 0 ||
		m.GetPermits() != 0 || m.GetCampaign() != nil || len(m.GetLeaseId()) > 0 || m.GetResume() != nil || m.GetFreeOnClose() ||
		m.GetMinHold() != nil || m.GetMaxHold() != nil || m.GetScope() != nil
}
