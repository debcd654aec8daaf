// Package session is one ZooKeeper session: its connection, the proof that it lives, and calls that
// wait out a broken connection. It knows nothing of locks.
package session

import (
	"cmp"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

const (
	// assumedTimeout paces a session until the server has granted a timeout.
	assumedTimeout = 20 * time.Second
	// complainEvery spaces the log lines of one outage.
	complainEvery = 10 * time.Second
)

// State is how far a session can be relied on. A short break in the connection does not change it.
type State uint8

// The states of a session.
const (
	// Opening lasts until Begin.
	Opening State = iota
	// Stuck is Opening for a third of the timeout.
	Stuck
	Working
	// Stale means that no write has succeeded for a third of the timeout.
	Stale
	Over
)

var moves = loop.Moves[State]{
	Opening: {Stuck, Working, Over},
	Stuck:   {Working, Over},
	Working: {Stale, Over},
	Stale:   {Working, Over},
	Over:    {},
}

// Event is what a session posts to its owner.
type Event uint8

// The events of a session.
const (
	// Opened is the first handshake.
	Opened Event = iota
	// Changed is a new State, or a connection that has come or gone.
	Changed
	// Ticked comes fifteen times per timeout.
	Ticked
)

// Config is what the sessions of an engine share.
type Config struct {
	Loop  loop.Loop
	Store store.Store
	Log   *zap.Logger
	// Took may be nil.
	Took func(count.Path)
}

// Session is one ZooKeeper session.
type Session struct {
	loop.Loop
	config Config
	post   func(Event)
	conn   store.Session
	id     int64
	// maxRequest is zero until the server has named one.
	maxRequest int

	state     State
	connected bool
	// problem is why it is not working, and end why it is over.
	problem      error
	end          *fault.Error
	complainedAt loop.Time
	lastWrite    loop.Time
	proof        proof
	ticker       loop.Alarm

	onConnect, onWrite []func()
	lines              [len(readsInFlight)]line
}

// Open starts a session.
func Open(config Config, handle func(Event)) *Session {
	now := config.Loop.Now()
	s := &Session{
		Loop: config.Loop, config: config, problem: errors.New("still connecting"),
		complainedAt: now - complainEvery, lastWrite: now, proof: proof{timeout: assumedTimeout, until: now},
	}
	s.post = func(e Event) { s.Soon(func() { handle(e) }) }
	s.conn = config.Store.Open(s.Loop, (*listener)(s))
	s.ticker.Set(s, s.TickPeriod(), s.tick)
	return s
}

func (s *Session) become(next State) {
	moves.Make(&s.state, next)
	s.post(Changed)
}

// ID is zero until Opened.
func (s *Session) ID() int64 { return s.id }

// State is the present state.
func (s *Session) State() State { return s.state }

// Connected reports whether calls are being sent.
func (s *Session) Connected() bool { return s.connected }

// Timeout is what the server granted.
func (s *Session) Timeout() time.Duration { return s.proof.timeout }

// MaxRequest bounds a call, and the transaction that ends the session. It is known once Opened.
func (s *Session) MaxRequest() int { return cmp.Or(s.maxRequest, store.DefaultMaxRequest) }

// TickPeriod is the time between two Ticked.
func (s *Session) TickPeriod() time.Duration { return s.proof.timeout / 15 }

// Log is the engine's.
func (s *Session) Log() *zap.Logger { return s.config.Log }

// Took counts a short cut or a recovery.
func (s *Session) Took(path count.Path) {
	if s.config.Took != nil {
		s.config.Took(path)
	}
}

// Begin ends the opening.
func (s *Session) Begin() {
	s.lastWrite = s.Now()
	s.become(Working)
}

// Complain notes why the session is not working, and logs that now and then.
func (s *Session) Complain(problem error) {
	s.problem = problem
	if now := s.Now(); now-s.complainedAt >= complainEvery {
		s.complainedAt = now
		s.Log().Warn("waiting for ZooKeeper", zap.Error(problem))
	}
}

// Outage says why the session is of no use now.
func (s *Session) Outage() *fault.Error {
	if s.state == Over {
		return s.end
	}
	return fault.Errorf(fault.NoZooKeeper, "the broker has no ZooKeeper: %v", s.problem)
}

// Wrote takes a successful write, which was sent after the previous one was answered. It reports
// whether one more would extend the proof.
func (s *Session) Wrote(write RoundTrip) (again bool) {
	s.lastWrite = write.Answered
	if again = s.proof.wrote(write); s.state == Stale {
		s.become(Working)
	}
	loop.Post(s, &s.onWrite)
	return again
}

// ProvenUntil is a time before which ZooKeeper cannot have expired the session.
func (s *Session) ProvenUntil() loop.Time { return s.proof.until }

// Proven reports whether the session will certainly outlive the next tick.
func (s *Session) Proven() bool { return s.state != Over && s.proof.until-s.Now() > s.TickPeriod() }

// Active reports whether a write, or the first handshake, has been answered in the last two ticks.
func (s *Session) Active() bool { return s.connected && s.Now()-s.lastWrite < 2*s.TickPeriod() }

// AfterWrite runs task after the next write, which may have extended the proof.
func (s *Session) AfterWrite(task func()) { s.onWrite = append(s.onWrite, task) }

func (s *Session) tick() {
	s.ticker.Set(s, s.TickPeriod(), s.tick)
	switch silence, timeout := s.Now()-s.lastWrite, s.proof.timeout; {
	case s.state >= Working && silence > timeout*3/2:
		// go-zookeeper would wait for ever, and a rebuilt ensemble never says "expired".
		s.Lose("it has been cut off for longer than its timeout")
	case s.state == Opening && silence > timeout/3:
		s.become(Stuck)
	case s.state == Working && silence > timeout/3:
		if s.connected {
			s.Complain(errors.New("it is not confirming writes"))
		}
		s.become(Stale)
	}
	s.post(Ticked)
}

// Lose is Abandon for a session that has gone wrong.
func (s *Session) Lose(why string) {
	if s.state != Over {
		s.Log().Warn("ZooKeeper session lost", zap.String("session", store.SessionName(s.id)), zap.String("why", why))
		s.Abandon(fault.Errorf(fault.SessionLost, "the broker's ZooKeeper session is over: %s", why))
	}
}

// Abandon gives the session up without closing it: that would delete znodes under running promises.
func (s *Session) Abandon(why *fault.Error) {
	s.conn.Abandon()
	s.finish(why)
}

// Close ends the session, and with it its ephemeral znodes.
func (s *Session) Close(why *fault.Error, done func()) {
	s.conn.Close(done)
	s.finish(why)
}

func (s *Session) finish(why *fault.Error) {
	s.end, s.connected, s.onConnect, s.onWrite = why, false, nil, nil
	s.ticker.Stop()
	s.become(Over)
}

// listener implements store.Listener.
type listener Session

func (l *listener) Connected(h store.Handshake) {
	s := (*Session)(l)
	if s.id == 0 {
		s.lastWrite, s.maxRequest = s.Now(), h.MaxRequest
		s.Log().Info("ZooKeeper session opened", zap.String("session", store.SessionName(h.SessionID)),
			zap.Duration("timeout", h.Timeout), zap.Int("max_request_bytes", s.MaxRequest()), zap.Bool("observers", h.Observers))
		s.post(Opened)
	}
	s.id, s.connected = h.SessionID, true
	s.proof.connected(h)
	s.ticker.Set(s, s.TickPeriod(), s.tick)
	for class := range s.lines {
		s.sendReads(Class(class))
	}
	loop.Post(s, &s.onConnect)
	s.post(Changed)
}

func (l *listener) Disconnected(cause error) {
	s := (*Session)(l)
	s.connected = false
	s.Complain(cause)
	s.post(Changed)
}

func (l *listener) Expired() { (*Session)(l).Lose("ZooKeeper has expired it") }
