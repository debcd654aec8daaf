package protocol

import (
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// releaseMessage is shared, as to allocate one is a measurable part of what a lock costs.
var releaseMessage = &pb.AcquireRequest{Release: true}

// stream is what the machine knows of its latest stream.
type stream struct {
	number   int
	open     bool
	answered bool // the broker has taken the request up
	served   bool // it has said queued or granted
	granted  bool
	silentAt Time // when to stop waiting for an answer
	excused  bool // this silence has been put down to a pause once

	oldest uint64 // the heartbeat that sentAt starts with; 0 is the first message
	sentAt []Time
}

func (s *stream) endSilence() { s.silentAt, s.excused = Never, false }

// answer returns when a heartbeat was sent, and forgets those before it.
func (s *stream) answer(heartbeat uint64) (sentAt Time, known bool) {
	if heartbeat < s.oldest || heartbeat-s.oldest >= uint64(len(s.sentAt)) {
		return 0, false
	}
	s.sentAt, s.oldest = s.sentAt[heartbeat-s.oldest:], heartbeat
	return s.sentAt[0], true
}

func (m *Machine) isOpen(stream int) bool { return m.stream.open && stream == m.stream.number }

// heard notes an answer. One that is not to the release only starts the wait for that again.
func (m *Machine) heard(now Time) {
	m.stream.answered = true
	m.stream.endSilence()
	if m.state == releasing {
		m.expectAnswer(now)
	}
}

func (m *Machine) expectAnswer(now Time) {
	m.stream.silentAt = min(m.stream.silentAt, now+m.patience(now))
}

func (m *Machine) keep(bookmark []byte) {
	if len(bookmark) > 0 {
		m.bookmark = bookmark
	}
}

func (m *Machine) open(now Time) {
	m.retryAt = Never
	m.stream = stream{number: m.stream.number + 1, open: true, silentAt: Never, sentAt: []Time{now}}
	if m.handedOver || m.state == releasing {
		m.expectAnswer(now)
	}
	m.emit(Action{Kind: Open, Stream: m.stream.number, Tried: m.failures, Message: m.firstMessage(now)})
	m.attempts++
}

func (m *Machine) firstMessage(now Time) *pb.AcquireRequest {
	request := m.config.Request
	if m.stream.number > 1 {
		request = proto.CloneOf(request)
		if request.GetWait() != nil {
			request.Wait = durationpb.New(max(m.waitEnd-now, 0))
		}
		if m.grant != nil || m.state >= leaving {
			request.Scope = nil
		} else if request.GetScope().GetGivesUpIn() != nil {
			request.Scope.GivesUpIn = durationpb.New(max(m.givesUpAt-now, 0))
		}
	}
	request.LeaseId = m.leaseID
	if m.attempts > 0 {
		request.Resume = &pb.Resume{Attempt: m.attempts, Ticket: m.grant.GetTicket(), Bookmark: m.bookmark}
	}
	request.Release = m.state == releasing
	switch {
	case m.grant == nil:
	case m.state == releasing:
		request.Resume.HeldFor = durationpb.New(max(m.releasedAt-m.grantedAt, 0))
	default:
		request.Resume.Remaining = durationpb.New(max(m.deadline-now, time.Millisecond))
	}
	if m.downgrade >= sent {
		request.Mode = pb.Mode_MODE_SHARED
	}
	return request
}

func (m *Machine) heartbeat(now Time) {
	s := &m.stream
	message := &pb.AcquireRequest{Heartbeat: s.oldest + uint64(len(s.sentAt))}
	if m.shortened() {
		message.ShortenTtl = durationpb.New(m.ttl)
	}
	m.send(message)
	s.sentAt = append(s.sentAt, now)
	if s.silentAt == Never {
		m.expectAnswer(now)
	}
}

func (m *Machine) shortened() bool { return m.ttl < m.config.Request.GetTtl().AsDuration() }

func (m *Machine) send(message *pb.AcquireRequest) {
	m.emit(Action{Kind: Send, Stream: m.stream.number, Message: message})
}

func (m *Machine) close(silent bool) {
	if m.stream.open {
		m.stream.open, m.stream.silentAt = false, Never
		m.emit(Action{Kind: Close, Stream: m.stream.number, Silent: silent})
	}
}
