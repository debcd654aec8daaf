package server

import (
	"cmp"

	"github.com/lockbroker/lockbroker/lockengine"
)

// Stats are one broker's figures at one moment.
type Stats struct {
	Ready               bool
	Holders, Waiters    int
	Streams, MaxStreams int64
	Sessions            []lockengine.SessionStatus
	MaxSessions         int
}

// Stats takes the same short time however many locks there are.
func (s *Server) Stats() Stats {
	stats := Stats{
		Streams: s.streams.open.Load(), MaxStreams: s.streams.inAll,
		MaxSessions: cmp.Or(s.config.Engine.MaxSessions, lockengine.DefaultMaxSessions),
	}
	s.loop.Do(func() {
		stats.Ready, stats.Sessions = s.engine.Health() == nil, s.engine.Sessions()
		stats.Holders, stats.Waiters = s.leases.Count()
	})
	return stats
}
