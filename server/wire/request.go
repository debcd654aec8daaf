package wire

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lockbroker/lockbroker/lockengine"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// Errorf builds an Error.
func Errorf(reason pb.Reason, format string, args ...any) *Error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *Error {
	return Errorf(pb.Reason_REASON_INVALID_REQUEST, format, args...)
}

// Request reads a stream's first message. ttl is zero for a stream-bound lease. The rules that do
// not depend on the wire format are the engine's to check.
func Request(m *pb.AcquireRequest) (spec lockengine.Spec, ttl time.Duration, err *Error) {
	if rule := brokenRule(m); rule != "" {
		return spec, 0, invalid("%s", rule)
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
		LeaseID:  m.GetLeaseId(),
	}
	if len(spec.Names) == 0 {
		spec.Names = []string{m.GetName()}
	}
	if m.GetWait() != nil {
		spec.Wait = min(m.GetWait().AsDuration(), longestWait)
	}
	ttl = m.GetTtl().AsDuration()
	if resume := m.GetResume(); resume != nil {
		spec.Resume = &lockengine.Resume{
			Attempt:   resume.GetAttempt(),
			Ticket:    resume.GetTicket(),
			Remaining: min(resume.GetRemaining().AsDuration(), ttl),
			Bookmark:  resume.GetBookmark(),
			HeldFor:   resume.GetHeldFor().AsDuration(),
		}
	}
	return spec, ttl, nil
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
		m.GetPermits() != 0 || m.GetCampaign() != nil || len(m.GetLeaseId()) > 0 || m.GetResume() != nil || m.GetFreeOnClose()
}
