package server

import (
	"cmp"
	"time"

	"github.com/lockbroker/lockbroker/lockengine"
)

// Stats are one broker's figures at one moment.
type Stats struct {
	Ready               bool
	Holders, Waiters    int
	Streams, MaxStreams int64
	Sessions            []lockengine.SessionStatus
	MaxSessions         int
	// ShedRequests and ShedQueries count the refusals for overload.
	ShedRequests, ShedQueries           uint64
	LongestTask, OldestHold, OldestWait time.Duration
	// A deadlock is only reported if one of its holds may yet end.
	BrokenDeadlocks, ReportedDeadlocks uint64
}

// Stats takes the same short time however many locks there are.
func (s *Server) Stats() Stats {
	stats := Stats{
		Streams: s.streams.open.Load(), MaxStreams: s.streams.inAll, ShedQueries: s.gate.Shed(),
		MaxSessions: cmp.Or(s.config.Engine.MaxSessions, lockengine.DefaultMaxSessions),
	}
	s.loop.Do(func() {
		stats.Ready, stats.Sessions = s.engine.Health() == nil, s.engine.Sessions()
		stats.ShedRequests, stats.LongestTask = s.engine.Shed(), s.longest.Read(s.loop.Now())
		stats.Holders, stats.Waiters = s.leases.Count()
		stats.OldestHold, stats.OldestWait = s.leases.Oldest()
		stats.BrokenDeadlocks, stats.ReportedDeadlocks = s.engine.Deadlocks()
	})
	return stats
}
