package lockengine

import (
	"cmp"
	"container/list"
	cryptorand "crypto/rand"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/lockbroker/lockbroker/lockengine/internal/deadlock"
	"github.com/lockbroker/lockbroker/lockengine/internal/durable"
	"github.com/lockbroker/lockbroker/lockengine/internal/inspect"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/internal/sweep"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// The defaults of Config.
const (
	DefaultMaxWaiters        = 50_000
	DefaultClientShare       = 75
	DefaultMaxDurableStreams = 68_000
	// ZooKeeper admits 60 connections from one address by default.
	DefaultMaxSessions = 48
	// Ending a session is one transaction that lists all of its ephemeral paths. Past the request
	// limit, ZooKeeper can no longer read its own log, so a session also keeps to half of that.
	DefaultSessionBudget = 512 << 10
)

// Config sets an Engine up. Only Layout is required.
type Config struct {
	Layout layout.Layout
	Logger *zap.Logger
	// MaxWaiters limits this broker's requests on one name.
	MaxWaiters int
	// MaxDurableStreams limits the names that streams hold or await durably.
	MaxDurableStreams int
	// ClientShare is the percentage of the room for new requests that one tenant may take.
	ClientShare int
	// MaxSessions limits the pool.
	MaxSessions int
	// SessionBudget limits the bytes of one session's ephemeral paths.
	SessionBudget int
	// TokenFloor is a token that every new one must exceed.
	TokenFloor int64
	// EphemeralUpTo is the longest ttl that makes no lease durable. The default is half the session's timeout.
	EphemeralUpTo time.Duration
	// Lapsed hears of each durable lease that this broker ends because nobody has renewed it.
	Lapsed func(*Hold)
	// Seed makes the engine's secrets repeatable. Leave it nil outside a simulation.
	Seed *[32]byte
	// HealthChanged is called whenever Health turns nil or stops being nil.
	HealthChanged func(healthy bool)
	// Took hears of each short cut and recovery that takes effect.
	Took func(Path)
}

// Engine serves lock requests from a pool of ZooKeeper sessions. They know nothing of each other: two
// of one broker cooperate through ZooKeeper just as two brokers do.
type Engine struct {
	loop    loop.Loop
	store   store.Store
	config  Config
	secrets layout.Secrets

	members   []*member
	watchers  *inspect.Watchers
	orphans   *sweep.Orphans
	poll      loop.Alarm
	keeper    *durable.Keeper
	deadlocks deadlocks
	// kept has the durable leases that streams renew here, by name.
	kept     map[string]*list.List
	streamed streamed
	// floor is the highest token that the operator has named or an ended session has seen.
	floor int64
	// maxRequest is that of the latest session. The next takes requests before it knows its own.
	maxRequest int

	tenants map[string]*tenant
	// reserved is the bytes of all requests, and joiners the tenants that have some joining.
	reserved, joiners, resuming int
	shed                        uint64

	healthy  bool
	draining bool
}

// New starts an engine. It serves once its first session is up.
func New(l loop.Loop, st store.Store, config Config) *Engine {
	config.MaxWaiters = cmp.Or(config.MaxWaiters, DefaultMaxWaiters)
	config.MaxDurableStreams = cmp.Or(config.MaxDurableStreams, DefaultMaxDurableStreams)
	config.ClientShare = cmp.Or(config.ClientShare, DefaultClientShare)
	config.MaxSessions = cmp.Or(config.MaxSessions, DefaultMaxSessions)
	config.SessionBudget = cmp.Or(config.SessionBudget, DefaultSessionBudget)
	config.Logger = cmp.Or(config.Logger, zap.NewNop())
	if config.Seed == nil {
		config.Seed = new([32]byte)
		_, _ = cryptorand.Read(config.Seed[:]) // it never fails
	}
	e := &Engine{loop: l, store: st, config: config, floor: config.TokenFloor, maxRequest: store.DefaultMaxRequest, tenants: map[string]*tenant{}}
	e.secrets = layout.Secrets{Random: rand.NewChaCha8(*config.Seed)}
	e.streamed.byTenant = map[string]int{}
	e.watchers = inspect.NewWatchers(e.sweepWatched)
	e.kept, e.keeper = map[string]*list.List{}, durable.New(durable.Config{Loop: l, Access: e.access, Deleted: e.znodeDeleted, Lapsed: e.lapsed})
	e.deadlocks.Detector = deadlock.New(deadlock.Config{Loop: l, Layout: config.Layout, Secrets: e.secrets, Reserve: e.reserveRoom})
	e.orphans = sweep.NewOrphans(config.Layout, e.ownsSessionNode, e.knows, e.adoptOrphan)
	e.poll.Set(l, sweep.OrphanPoll, e.pollOrphans)
	e.openMember()
	return e
}

// Health says why the engine cannot grant now, or nil.
func (e *Engine) Health() *Error {
	_, err := e.healthyMember()
	return err
}

func (e *Engine) healthyMember() (*member, *Error) {
	if e.draining {
		return nil, errStopping
	}
	if at := slices.IndexFunc(e.members, (*member).healthy); at >= 0 {
		return e.members[at], nil
	}
	return nil, e.members[0].s.Outage()
}

func (e *Engine) reviewHealth() {
	err := e.Health()
	if healthy := err == nil; healthy != e.healthy {
		if e.healthy = healthy; healthy {
			e.config.Logger.Info("serving")
		} else if !e.draining {
			e.config.Logger.Warn("not serving", zap.Error(err))
		}
		if e.config.HealthChanged != nil {
			e.config.HealthChanged(healthy)
		}
	}
}

// outage is Health, but for a short break in the connection, such as a leader election.
func (e *Engine) outage() *Error {
	if e.draining || !slices.ContainsFunc(e.members, func(m *member) bool { return m.s.State() == session.Working }) {
		return e.Health()
	}
	return nil
}

// memberFor picks the session for a request whose znodes cost that many bytes of path, or gives nil.
// Those that come in bulk leave a corner of the first, so that others need not wait for one to open.
func (e *Engine) memberFor(name string, cost int, inBulk bool) (best *member) {
	for i, m := range e.members {
		needed := cost
		if inBulk && i == 0 && e.config.MaxSessions > 1 {
			needed += m.room / 32
		}
		// Waiters of one session hand over to each other without asking ZooKeeper.
		if m.hasRoomFor(needed) && (best == nil || (m.requestsOn(name) > 0 && best.requestsOn(name) == 0)) {
			best = m
		}
	}
	if best == nil && len(e.members) < e.config.MaxSessions && cost <= e.members[0].room {
		return e.openMember()
	}
	return best
}

func (e *Engine) objectionOfRivals(dirs ...layout.Dir) *Error {
	for _, m := range e.members {
		for _, dir := range dirs {
			if err := m.root.Objection(dir.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// tokenFloor is at least the highest token that the engine has seen.
func (e *Engine) tokenFloor() int64 {
	for _, m := range e.members {
		if zxid := m.committer.LastZxid(); zxid != 0 {
			e.floor = max(e.floor, m.root.Format().Token(zxid)+layout.MaxIndex)
		}
	}
	return e.floor
}

func (e *Engine) memberEnded(ended *member) {
	e.tokenFloor()
	e.orphans.Rescan()
	e.members = slices.DeleteFunc(e.members, func(m *member) bool { return m == ended })
	if len(e.members) == 0 && !e.draining {
		e.openMember()
	}
}

func (e *Engine) pollOrphans() {
	e.poll.Set(e.loop, sweep.OrphanPoll, e.pollOrphans)
	if m, err := e.healthyMember(); err == nil {
		e.orphans.Poll(m.s, m.committer.LastZxid())
	}
}

func (e *Engine) ownsSessionNode(child string) bool {
	return slices.ContainsFunc(e.members, func(m *member) bool { return strings.HasPrefix(child, store.SessionName(m.s.ID())) })
}

func (e *Engine) knows(name string) bool {
	return e.watchers.Has(name) || slices.ContainsFunc(e.members, func(m *member) bool { return m.table.Get(name) != nil })
}

// Drain stops granting and refuses new requests. Requests that are under way can still end.
func (e *Engine) Drain() {
	e.draining = true
	e.poll.Stop()
	for _, m := range e.members {
		e.watchers.End(m.inspector, errStopping)
	}
	e.reviewHealth()
}

// Stop drains, gives pending writes up to patience, and then lets go of ZooKeeper. The znodes of
// requests that have not ended stay until their session expires, so that they can be resumed.
func (e *Engine) Stop(patience time.Duration, done func()) {
	e.Drain()
	loop.Each(e.members, func(m *member, next func()) { m.stop(patience, next) }, done)
}
