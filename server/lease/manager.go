// Package lease is the broker's side of an Acquire stream: heartbeats, promises, losses and
// draining. Like the engine it does no I/O, and all of its methods must be called on the loop.
package lease

import (
	"cmp"
	"container/list"
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/wire"
)

// Limits bounds what one stream may ask for. A zero field has its default.
type Limits struct {
	MinTTL, MaxTTL time.Duration
	// HeartbeatRate is in heartbeats a second.
	HeartbeatRate int
	// FirstMessage is how long a new stream may stay silent.
	FirstMessage time.Duration
	// A wait or a hold that passes these is logged.
	LongWait, LongHold time.Duration
}

// DefaultLimits are far from anything that an SDK does by itself.
var DefaultLimits = Limits{
	MinTTL:        250 * time.Millisecond,
	MaxTTL:        24 * time.Hour,
	HeartbeatRate: 100,
	FirstMessage:  10 * time.Second,
	LongWait:      10 * time.Second,
	LongHold:      10 * time.Minute,
}

func (l Limits) objection(spec *lockengine.Spec) *wire.Error {
	switch {
	case spec.TTL != 0 && (spec.TTL < l.MinTTL || spec.TTL > l.MaxTTL):
		return wire.Errorf(pb.Reason_REASON_LIMIT_EXCEEDED, "ttl: must be from %v (--min-ttl) to %v (--max-ttl), and is %v", l.MinTTL, l.MaxTTL, spec.TTL)
	case spec.MinHold > l.MaxTTL:
		return wire.Errorf(pb.Reason_REASON_LIMIT_EXCEEDED, "min_hold: must be at most %v (--max-ttl), and is %v", l.MaxTTL, spec.MinHold)
	case spec.MaxHold != 0 && spec.MaxHold < l.MinTTL:
		return wire.Errorf(pb.Reason_REASON_LIMIT_EXCEEDED, "max_hold: must be at least %v (--min-ttl), and is %v", l.MinTTL, spec.MaxHold)
	default:
		return nil
	}
}

// Outbox carries messages to one client. Its methods must not block or call back.
type Outbox interface {
	Send(*pb.AcquireResponse)
	// End ends the stream after what was sent, with OK if err is nil. Nothing follows it.
	End(err *wire.Error)
}

// Manager has a broker's open streams.
type Manager struct {
	loop    loop.Loop
	engine  *lockengine.Engine
	limits  Limits
	log     *zap.Logger
	streams list.List
	drained func()
	review  loop.Alarm

	census    census
	observers []Observer
	lookups   map[string][]lookup
}

// NewManager returns a manager with no streams. log may be nil.
func NewManager(l loop.Loop, engine *lockengine.Engine, limits Limits, log *zap.Logger) *Manager {
	limits.MinTTL = cmp.Or(limits.MinTTL, DefaultLimits.MinTTL)
	limits.MaxTTL = cmp.Or(limits.MaxTTL, DefaultLimits.MaxTTL)
	limits.HeartbeatRate = cmp.Or(limits.HeartbeatRate, DefaultLimits.HeartbeatRate)
	limits.FirstMessage = cmp.Or(limits.FirstMessage, DefaultLimits.FirstMessage)
	m := &Manager{loop: l, engine: engine, limits: limits, log: cmp.Or(log, zap.NewNop()), lookups: map[string][]lookup{}}
	m.census.waiters.threshold = cmp.Or(limits.LongWait, DefaultLimits.LongWait)
	m.census.holders.threshold = cmp.Or(limits.LongHold, DefaultLimits.LongHold)
	return m
}

// Open starts a stream for a client with the given identity.
func (m *Manager) Open(identity string, out Outbox) *Stream {
	s := &Stream{m: m, identity: identity, out: out, progress: progress{ctx: context.Background()}}
	s.element = m.streams.PushBack(s)
	s.alarm.Set(m.loop, m.limits.FirstMessage, s.neverSpoke)
	return s
}

func (m *Manager) remove(s *Stream) {
	m.streams.Remove(s.element)
	if m.streams.Len() == 0 && m.drained != nil {
		m.loop.Soon(m.drained)
		m.drained = nil
	}
}

func (m *Manager) each(visit func(*Stream)) {
	for _, s := range streamsOf(&m.streams) {
		visit(s)
	}
}

var errStopping = wire.Errorf(pb.Reason_REASON_BROKER_STOPPING, "the broker is stopping")

// Stop stops granting, asks clients to move, and lets go of ZooKeeper once they have. Each of the
// two steps takes at most patience. No promise is broken: znodes that are still needed stay.
func (m *Manager) Stop(patience time.Duration, done func()) {
	m.engine.Drain()
	var limit loop.Alarm
	finish := func() {
		limit.Stop()
		m.drained = nil
		m.each(func(s *Stream) { s.cutOff(errStopping) })
		m.engine.Stop(patience, done)
	}
	m.each((*Stream).drain)
	if m.streams.Len() == 0 {
		finish()
		return
	}
	m.drained = finish
	limit.Set(m.loop, patience, finish)
}
