package lockbroker

import (
	"container/heap"
	"slices"
	"sync"
	"time"

	"github.com/lockbroker/lockbroker/clientsdk/go/clock"
	"github.com/lockbroker/lockbroker/clientsdk/go/protocol"
)

// now is the clock of all deadlines. It counts a suspend.
var now = clock.Now

// leases are a client's requests and leases that have not ended.
type leases struct {
	// onEmpty is called once the set has been closed and its last lease has ended.
	onEmpty func()
	// callsEnded is closed once the set has been, and has no calls.
	callsEnded chan struct{}

	mu     sync.Mutex
	live   schedule
	calls  int // for handles; they may have something to undo
	closed bool
	timer  *time.Timer
	// timerAt is Never while it is not set, and 0 while leases are being woken.
	timerAt protocol.Time
}

func (s *leases) add(lease *Lease) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return false
	}
	lease.slot.at = protocol.Never
	heap.Push(&s.live, lease)
	return true
}

func (s *leases) remove(lease *Lease) {
	s.mu.Lock()
	defer s.mu.Unlock()
	heap.Remove(&s.live, lease.slot.index)
	s.checkEmpty()
}

func (s *leases) addCall() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.calls++
	}
	return !s.closed
}

func (s *leases) removeCall() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls--
	s.checkCalls()
}

func (s *leases) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.closed = true
		s.checkCalls()
	}
}

func (s *leases) checkCalls() {
	if s.closed && s.calls == 0 {
		close(s.callsEnded)
	}
	s.checkEmpty()
}

func (s *leases) checkEmpty() {
	if s.closed && len(s.live)+s.calls == 0 {
		s.onEmpty()
	}
}

func (s *leases) all() []*Lease {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.live)
}

// wakeAt replaces the time at which a lease is woken.
func (s *leases) wakeAt(lease *Lease, at protocol.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lease.slot.at = at
	heap.Fix(&s.live, lease.slot.index)
	s.setTimer(at)
}

// setTimer caps its sleep, since Go's timers do not count a suspend.
func (s *leases) setTimer(at protocol.Time) {
	if at >= s.timerAt {
		return
	}
	sleep := min(at-now(), clock.MaxSleep)
	if s.timerAt = now() + sleep; s.timer == nil {
		s.timer = time.AfterFunc(sleep, s.wakeDue)
	} else {
		s.timer.Reset(sleep)
	}
}

func (s *leases) wakeDue() {
	for lease := s.nextDue(); lease != nil; lease = s.nextDue() {
		lease.wake()
	}
}

// nextDue sets the timer again if no lease is due.
func (s *leases) nextDue() *Lease {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timerAt = protocol.Never; len(s.live) == 0 {
		return nil
	}
	first := s.live[0]
	if first.slot.at > now() {
		s.setTimer(first.slot.at)
		return nil
	}
	s.timerAt, first.slot.at = 0, protocol.Never
	heap.Fix(&s.live, 0)
	return first
}
