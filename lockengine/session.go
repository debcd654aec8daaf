package lockengine

import (
	"errors"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

const (
	// assumedTimeout paces a session until the server has granted a timeout.
	assumedTimeout = 20 * time.Second
	// spareLinger is how long a session beyond the first may go unused.
	spareLinger = time.Minute
	// complainEvery spaces the log lines of one outage.
	complainEvery = 10 * time.Second
	// A fence's version must never wrap round to AnyVersion.
	retirementVersion = 1 << 30
)

// session is one ZooKeeper session and everything that lives and dies with it.
type session struct {
	engine *Engine
	loop   loop.Loop
	conn   store.Session
	id     int64
	name   string

	connected  bool
	registered bool
	// stale means that no write has succeeded for a good part of the timeout.
	stale        bool
	over         bool
	problem      error
	complainedAt loop.Time
	lastWrite    loop.Time
	lastUsed     loop.Time
	proof        proof
	ticker       loop.Alarm

	lane      lane
	queues    map[string]*queue
	requests  requestSet
	claims    int
	pathBytes int
	rivals    []*rival
	// onReconnect and onProof are run at the next handshake, and the next write.
	onReconnect   []func()
	onProof       []func()
	bell          watch
	answering     map[string]bool
	holds         aging[*claim]
	idle, oneOffs aging[*queue]
}

func newSession(e *Engine) *session {
	now := e.loop.Now()
	s := &session{
		engine:       e,
		loop:         e.loop,
		problem:      errors.New("still connecting"),
		complainedAt: now - complainEvery,
		lastWrite:    now,
		lastUsed:     now,
		proof:        proof{timeout: assumedTimeout, until: now},
		queues:       map[string]*queue{},
	}
	s.lane.s = s
	s.holds = aging[*claim]{loop: e.loop, period: lastingHold, aged: watchHolds}
	s.idle = aging[*queue]{loop: e.loop, period: idleLinger, aged: s.sweepIdle}
	s.oneOffs = aging[*queue]{loop: e.loop, period: idleLinger, crowd: oneOffCrowd, aged: s.sweepIdle}
	s.conn = e.store.Open(e.loop, s)
	s.ticker.Set(s.loop, s.tickPeriod(), s.tick)
	return s
}

// Connected implements store.Listener.
func (s *session) Connected(h store.Handshake) {
	first := s.name == ""
	s.id, s.name, s.connected = h.SessionID, layout.SessionName(h.SessionID), true
	s.proof.connected(h)
	s.ticker.Set(s.loop, s.tickPeriod(), s.tick)
	if first {
		s.lastWrite = s.loop.Now()
		s.engine.log.Info("ZooKeeper session opened", zap.String("session", s.name), zap.Duration("timeout", h.Timeout))
		s.setUp()
	}
	runAll(&s.onReconnect)
	s.lane.touch()
	s.engine.reviewHealth()
}

// Disconnected implements store.Listener.
func (s *session) Disconnected(cause error) {
	s.connected = false
	s.complain(cause)
	s.engine.reviewHealth()
}

// Expired implements store.Listener.
func (s *session) Expired() { s.abandon("ZooKeeper has expired it") }

func runAll(tasks *[]func()) {
	due := *tasks
	*tasks = nil
	for _, task := range due {
		task()
	}
}

func (s *session) complain(problem error) {
	s.problem = problem
	if now := s.loop.Now(); now-s.complainedAt >= complainEvery {
		s.complainedAt = now
		s.engine.log.Warn("waiting for ZooKeeper", zap.Error(problem))
	}
}

func (s *session) outage() *Error {
	return Errorf(NoZooKeeper, "the broker has no ZooKeeper: %v", s.problem)
}

// accepts reports whether new requests are worth taking. That includes a short break in the
// connection, such as a leader election.
func (s *session) accepts() bool { return s.registered && !s.stale }

func (s *session) retired() bool { return s.lane.version > retirementVersion }

func (s *session) tickPeriod() time.Duration { return s.proof.timeout / 15 }

// proven reports whether the session will certainly outlive the next tick.
func (s *session) proven() bool { return s.proof.until-s.loop.Now() > s.tickPeriod() }

func (s *session) wrote(write roundTrip) {
	s.lastWrite = write.answered
	s.proof.wrote(write)
	if s.stale {
		s.stale = false
		s.engine.reviewHealth()
	}
	if s.proof.pending {
		s.lane.touch()
	}
	runAll(&s.onProof)
}

func (s *session) tick() {
	s.ticker.Set(s.loop, s.tickPeriod(), s.tick)
	now, timeout := s.loop.Now(), s.proof.timeout
	if s.requests.size > 0 || s.claims > 0 || len(s.queues) > 0 {
		s.lastUsed = now
	}
	switch silence := now - s.lastWrite; {
	case s.registered && silence > timeout*3/2:
		// go-zookeeper would wait for ever, and a rebuilt ensemble never says "expired".
		s.abandon("it has been cut off for longer than its timeout")
		return
	case s.isSpare(now):
		s.close(func() {})
		return
	case silence > timeout/3:
		s.goStale()
	}
	if !s.proven() {
		s.failRequests(errUnproven, (*Request).granted)
	}
	s.lane.touch()
}

func (s *session) isSpare(now loop.Time) bool {
	if s.retired() {
		return now > s.lastUsed
	}
	return s != s.engine.sessions[0] && now-s.lastUsed > spareLinger
}

func (s *session) goStale() {
	if s.connected && s.registered {
		s.complain(errors.New("it is not confirming writes"))
	}
	s.stale = true
	s.failRequests(s.outage(), (*Request).unplaced)
	s.endWatchers(s.outage())
	s.engine.reviewHealth()
}

func (s *session) failRequests(err *Error, which func(*Request) bool) {
	for _, r := range s.requests.all() {
		if which(r) {
			r.fail(err)
		}
	}
}

// abandon gives the session up without closing it: that would delete znodes under running promises.
func (s *session) abandon(why string) {
	if s.over {
		return
	}
	if !s.engine.draining {
		s.engine.log.Warn("ZooKeeper session lost", zap.String("session", s.name), zap.String("why", why))
	}
	s.conn.Abandon()
	s.end(Errorf(SessionLost, "the broker's ZooKeeper session is over: %s", why))
}

func (s *session) close(done func()) {
	s.conn.Close(done)
	s.end(errStopping)
}

func (s *session) end(err *Error) {
	s.over = true
	s.ticker.Stop()
	s.holds.alarm.Stop()
	s.idle.alarm.Stop()
	s.oneOffs.alarm.Stop()
	s.endWatchers(err)
	for _, r := range s.requests.all() {
		r.sessionEnded(err)
	}
	for _, q := range s.queues {
		q.stopTimers()
	}
	s.engine.sessionEnded(s)
}

// stop lets pending writes finish and sweeps, for as long as patience allows.
func (s *session) stop(patience time.Duration, done func()) {
	var limit loop.Alarm
	finish := func() {
		limit.Stop()
		switch {
		case s.over:
			done()
		case s.claims == 0 && s.connected:
			s.close(done)
		default:
			s.abandon("the broker has stopped")
			done()
		}
	}
	if !s.connected || !s.registered {
		finish()
		return
	}
	limit.Set(s.loop, patience, finish)
	s.lane.whenIdle(func() {
		var unused []string
		for _, name := range slices.Sorted(maps.Keys(s.queues)) {
			if q := s.queues[name]; !q.dir.Shared() {
				unused = append(unused, q.dir.Path)
			}
		}
		s.deleteEmpty(unused, finish)
	})
}
