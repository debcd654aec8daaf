package zkstore

import (
	"fmt"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// ticksOfPatience is how many ticks make up session.patience. Counting ticks and not time means that
// a process which was paused first gets to read what has arrived.
const ticksOfPatience = 10

// watchdog drops a connection that leaves calls unanswered. The library would wait for two thirds
// of the session timeout, which leaves too little of it for finding another server.
type watchdog struct {
	alarm loop.Alarm
	ticks int
	// guarded is the socket, since guardedTick. Its count of reads last changed at heardTick.
	guarded                *socket
	guardedTick, heardTick int
	reads                  uint64
}

func (s *session) patience() time.Duration { return s.timeout / 5 }

// guard keeps the watchdog ticking while calls are in flight.
func (s *session) guard() {
	w := &s.watchdog
	if w.alarm.IsSet() && w.guarded == s.socket {
		return
	}
	w.guarded, w.guardedTick, w.heardTick = s.socket, w.ticks, w.ticks
	w.alarm.Set(s.loop, s.patience()/ticksOfPatience, s.tick)
}

func (s *session) tick() {
	w := &s.watchdog
	w.ticks++
	if s.socket != w.guarded || s.socket == nil || s.callsInFlight() == 0 {
		return
	}
	if reads := s.socket.reads.Load(); reads != w.reads {
		w.reads, w.heardTick = reads, w.ticks
	}
	// A server that is cut off from its quorum goes on answering all but writes.
	waitingSince := w.heardTick
	if len(s.writes.busy) > 0 {
		waitingSince = min(waitingSince, max(s.writes.busy[0].startTick, w.guardedTick))
	}
	if w.ticks-waitingSince > ticksOfPatience {
		s.socket.drop(fmt.Errorf("no answer for %v", s.patience()))
		return
	}
	w.alarm.Set(s.loop, s.patience()/ticksOfPatience, s.tick)
}
