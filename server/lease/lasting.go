package lease

import (
	"time"

	"go.uber.org/zap"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// This file logs the waits and holds that pass a threshold, each once.

const (
	// At most linesAtOnce are logged in each reportGap, and the rest are counted.
	linesAtOnce = 10
	reportGap   = time.Second
	// namedBlockers is how many holders of a name a line shows.
	namedBlockers = 4
)

func (m *Manager) reportLasting(r *roll) {
	passed := 0
	for r.recent.Len() > 0 {
		s := streamAt(r.recent.Front())
		if left := s.progress.since + r.threshold - m.loop.Now(); left > 0 {
			r.alarm.Set(m.loop, max(left, reportGap), func() { m.reportLasting(r) })
			break
		}
		s.enlist(&r.lasting)
		if passed++; passed <= linesAtOnce && m.log.Core().Enabled(zap.WarnLevel) {
			s.logLasting()
		}
	}
	if message := "more long waits"; passed > linesAtOnce {
		if r == &m.census.holders {
			message = "more long holds"
		}
		m.log.Warn(message, zap.Int("count", passed-linesAtOnce))
	}
}

// blocker is a holder as a log line shows it.
type blocker struct {
	Name     string   `json:"name"`
	Owner    string   `json:"owner"`
	Token    int64    `json:"token"`
	HeldFor  string   `json:"held_for"`
	WaitsFor []string `json:"waits_for,omitempty"`
}

func (s *Stream) logLasting() {
	holds, lasted := s.state == holding, (s.m.loop.Now() - s.progress.since).Round(time.Second)
	fields := []zap.Field{zap.Strings("names", s.names), zap.String("owner", s.owner), zap.String("identity", s.identity), zap.Duration("for", lasted)}
	var blockers []blocker
	waiters := 0
	loop.Each(s.names, func(name string, next func()) {
		s.m.engine.Summarize(name, func(state lockengine.State, _ *lockengine.Error) {
			waiters, blockers = waiters+state.WaiterCount, append(blockers, blockersIn(state)...)
			next()
		})
	}, func() {
		if holds {
			s.m.log.Warn("long hold", append(fields, zap.Int64("token", s.progress.token), zap.Int("waiters", waiters))...)
		} else {
			s.m.log.Warn("long wait", append(fields, zap.Any("blocked_by", blockers), zap.Int("waiters", waiters))...)
		}
	})
}

func blockersIn(state lockengine.State) (blockers []blocker) {
	for _, c := range state.Holders[:min(len(state.Holders), namedBlockers)] {
		b := blocker{Name: state.Name, Owner: c.Owner, Token: c.Token, HeldFor: max(time.Since(c.Granted), 0).Round(time.Second).String()}
		for _, p := range c.Awaited(state.Name) {
			b.WaitsFor = append(b.WaitsFor, p.Name)
		}
		blockers = append(blockers, b)
	}
	return blockers
}
