package lockengine

import (
	"cmp"
	cryptorand "crypto/rand"
	"math/rand/v2"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// The defaults of Config.
const (
	DefaultMaxWaiters = 50_000
	// ZooKeeper admits 60 connections from one address by default.
	DefaultMaxSessions = 48
	// Ending a session is one transaction that lists all of its ephemeral paths. Past 1 MiB,
	// ZooKeeper can no longer read its own log.
	DefaultSessionBudget = 512 << 10
)

// Config sets an Engine up. Only Layout is required.
type Config struct {
	Layout layout.Layout
	Logger *zap.Logger
	// MaxWaiters limits this broker's requests on one name.
	MaxWaiters int
	// MaxSessions limits the pool.
	MaxSessions int
	// SessionBudget limits the bytes of one session's ephemeral paths.
	SessionBudget int
	// SoloRun is how many requests in a row must find a name free before its directory is watched.
	SoloRun int
	// Seed makes the engine's secrets repeatable. Leave it nil outside a simulation.
	Seed *[32]byte
	// HealthChanged is called whenever Health turns nil or stops being nil.
	HealthChanged func(healthy bool)
}

// Engine serves lock requests from a pool of ZooKeeper sessions.
type Engine struct {
	loop   loop.Loop
	store  store.Store
	config Config
	layout layout.Layout
	log    *zap.Logger
	random *rand.ChaCha8

	sessions []*session
	watchers map[string]*watcher
	sweeper  orphanSweeper
	healthy  bool
	draining bool
}

// New starts an engine. It serves once its first session is up.
func New(l loop.Loop, st store.Store, config Config) *Engine {
	config.MaxWaiters = cmp.Or(config.MaxWaiters, DefaultMaxWaiters)
	config.MaxSessions = cmp.Or(config.MaxSessions, DefaultMaxSessions)
	config.SessionBudget = cmp.Or(config.SessionBudget, DefaultSessionBudget)
	config.SoloRun = cmp.Or(config.SoloRun, DefaultSoloRun)
	if config.Seed == nil {
		config.Seed = new([32]byte)
		_, _ = cryptorand.Read(config.Seed[:]) // it never fails
	}
	e := &Engine{
		loop:     l,
		store:    st,
		config:   config,
		layout:   config.Layout,
		log:      cmp.Or(config.Logger, zap.NewNop()),
		random:   rand.NewChaCha8(*config.Seed),
		watchers: map[string]*watcher{},
	}
	e.sweeper.start(e)
	e.openSession()
	return e
}

// Health says why the engine cannot grant now, or nil.
func (e *Engine) Health() *Error {
	_, err := e.healthySession()
	return err
}

func (e *Engine) healthySession() (*session, *Error) {
	if e.draining {
		return nil, errStopping
	}
	for _, s := range e.sessions {
		if s.connected && s.accepts() {
			return s, nil
		}
	}
	return nil, e.sessions[0].outage()
}

func (e *Engine) reviewHealth() {
	err := e.Health()
	if healthy := err == nil; healthy != e.healthy {
		if e.healthy = healthy; healthy {
			e.log.Info("serving")
		} else if !e.draining {
			e.log.Warn("not serving", zap.Error(err))
		}
		if e.config.HealthChanged != nil {
			e.config.HealthChanged(healthy)
		}
	}
}

// sessionFor picks the session for a request whose znodes cost that many bytes of path.
func (e *Engine) sessionFor(dirs []layout.Dir, cost int) (*session, *Error) {
	if e.draining {
		return nil, errStopping
	}
	if !slices.ContainsFunc(e.sessions, (*session).accepts) {
		return nil, e.sessions[0].outage()
	}
	for _, dir := range dirs {
		if e.requestsOn(dir.Name) >= e.config.MaxWaiters {
			return nil, Errorf(LimitExceeded, "%q has %d holders and waiters on this broker (--max-waiters)",
				dir.Name, e.config.MaxWaiters)
		}
	}
	var best *session
	for _, s := range e.sessions {
		if s.retired() || s.stale || s.pathBytes+cost > e.config.SessionBudget {
			continue
		}
		// Waiters of one session hand over to each other without asking ZooKeeper.
		if q := s.queues[dirs[0].Name]; q != nil && q.requests > 0 {
			return s, nil
		}
		best = cmp.Or(best, s)
	}
	switch {
	case best != nil:
		return best, nil
	case len(e.sessions) < e.config.MaxSessions && cost <= e.config.SessionBudget:
		return e.openSession(), nil
	default:
		return nil, Errorf(LimitExceeded, "the broker's %d ZooKeeper sessions are full (--max-sessions)", len(e.sessions))
	}
}

func (e *Engine) requestsOn(name string) (count int) {
	for _, s := range e.sessions {
		if q := s.queues[name]; q != nil {
			count += q.requests
		}
	}
	return count
}

func (e *Engine) openSession() *session {
	s := newSession(e)
	e.sessions = append(e.sessions, s)
	return s
}

func (e *Engine) sessionEnded(ended *session) {
	e.sessions = slices.DeleteFunc(e.sessions, func(s *session) bool { return s == ended })
	if len(e.sessions) == 0 && !e.draining {
		e.openSession()
	}
	e.reviewHealth()
}

// Drain stops granting and refuses new requests. Requests that are under way can still end.
func (e *Engine) Drain() {
	e.draining = true
	e.sweeper.alarm.Stop()
	for _, s := range e.sessions {
		s.endWatchers(errStopping)
	}
	e.reviewHealth()
}

// Stop drains, gives pending writes up to patience, and then lets go of ZooKeeper. The znodes of
// requests that have not ended stay until their session expires, so that they can be resumed.
func (e *Engine) Stop(patience time.Duration, done func()) {
	e.Drain()
	each(slices.Clone(e.sessions), func(s *session, next func()) { s.stop(patience, next) }, done)
}

func (e *Engine) newSecret() (secret [layout.SecretLength]byte) {
	_, _ = e.random.Read(secret[:]) // it never fails
	return secret
}

// each starts a step for every item at once, and calls done when all have called next.
func each[T any](items []T, step func(item T, next func()), done func()) {
	left := len(items) + 1
	next := func() {
		if left--; left == 0 {
			done()
		}
	}
	for _, item := range items {
		step(item, next)
	}
	next()
}
