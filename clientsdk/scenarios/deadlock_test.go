//go:build scenarios

package scenarios

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

// breakWithin is how soon a deadlock costs a waiter, and so how long one that is none must be left alone.
const breakWithin = 3 * time.Second

// link is one party to a cycle: the lock that it holds, and its request for the next party's.
type link struct{ outer, inner request }

// closeCycle has each link played by the next SDK through the next broker, and expects one to fail.
func closeCycle(t *testing.T, first int, links func(name func(i int) *string) []link) {
	s := newScene(t, sdks[first%len(sdks)])
	name := func(i int) *string { return new(fmt.Sprint(s.name, i)) }
	var blocks []nesting
	for i, l := range links(name) {
		party := newScene(t, sdks[(first+i)%len(sdks)])
		l.outer.Owner, l.inner.Owner = fmt.Sprint("party ", i), fmt.Sprint("party ", i)
		blocks = append(blocks, party.connect(party.broker(i%3)).nest(l.outer, l.inner))
		blocks[i].entered()
	}
	for _, block := range blocks {
		block.proceed()
	}
	for _, block := range blocks {
		block.await("a wait", 0, func(r response) bool { return r.Event == "queued" || isReply(r) })
	}
	closed := time.Now()
	harness.Eventually(t, "a waiter to fail", func() bool {
		return slices.ContainsFunc(blocks, func(n nesting) bool { return n.saw("") })
	})
	s.require(time.Since(closed) < breakWithin, "the deadlock is broken soon", time.Since(closed))

	victims := slices.DeleteFunc(slices.Clone(blocks), func(n nesting) bool { return n.reply().Error == nil })
	s.require(len(victims) == 1, "exactly one waiter fails", len(victims))
	busy := victims[0].fails("busy")
	s.require(len(busy.Cycle) == len(blocks), "the error has the whole cycle", busy)
	for _, step := range busy.Cycle {
		s.require(strings.HasPrefix(step.Name, s.name) && strings.HasPrefix(step.BlockedBy, "party "), "each step has a name and an owner", busy)
		s.require(strings.Contains(busy.Message, step.Name) && strings.Contains(busy.Message, step.BlockedBy), "the message spells it out", busy)
	}
}

// ring is n parties that each hold a name and ask for the next, as adjusted.
func ring(n int, adjust func(l *link)) func(func(int) *string) []link {
	return func(name func(int) *string) (links []link) {
		for i := range n {
			links = append(links, link{request{Name: name(i)}, request{Name: name((i + 1) % n)}})
			adjust(&links[i])
		}
		return links
	}
}

// It is not parallel, as its time limit is for a broker that has the processor.
func TestDeadlockCostsOneWaiter(t *testing.T) {
	cycles := map[string]func(func(int) *string) []link{
		"readers in the way": ring(2, func(l *link) { l.outer.Shared = true }),
		"readers that wait":  ring(3, func(l *link) { l.inner.Shared = true }),
		"semaphores":         ring(2, func(l *link) { l.outer.Permits, l.inner.Permits = new(1), new(1) }),
		"several names": ring(3, func(l *link) {
			l.outer.Name, l.outer.Names = nil, []string{*l.outer.Name + "-also", *l.outer.Name}
			l.inner.Name, l.inner.Names = nil, []string{*l.inner.Name, *l.inner.Name + "-free"}
		}),
		"long ttls": ring(2, func(l *link) { l.outer.TTLMS, l.inner.TTLMS = ms(time.Hour), ms(time.Hour) }),
		"an upgrade": func(name func(int) *string) []link {
			return []link{{request{Name: name(0), Shared: true}, request{Name: name(0)}}}
		},
	}
	for n := 2; n <= 5; n++ {
		cycles[fmt.Sprint("of ", n)] = ring(n, func(*link) {})
	}
	for i, title := range slices.Sorted(maps.Keys(cycles)) {
		t.Run(title, func(t *testing.T) { t.Parallel(); closeCycle(t, i, cycles[title]) })
	}
	for i, sdk := range sdks {
		t.Run("of 1/"+sdk.name, func(t *testing.T) { t.Parallel(); closeCycle(t, i, ring(1, func(*link) {})) })
	}
}

func TestDeadlockFailsTheWaitThatWouldEndFirst(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		a, b := s.name+"a", s.name+"b"
		hasty := s.connect(s.broker(0)).nest(request{Name: &a}, request{Name: &b, WaitMS: ms(time.Hour)})
		patient := s.connect(s.broker(1)).nest(request{Name: &b}, request{Name: &a})
		patient.entered()
		hasty.proceed()
		hasty.reaches(1)
		patient.proceed()
		s.require(len(hasty.fails("busy").Cycle) == 2, "it is a deadlock")
		patient.ok()
	})
}

func TestDeadlockIsFoundAfterItsWaitersHaveMoved(t *testing.T) {
	underFaults(t, func(s *scene, brokers []string) func() {
		c, other := s.connect(brokers...), s.name+"other"
		first := c.nest(request{TTLMS: ms(time.Hour)}, request{Name: &other, TTLMS: ms(time.Hour)})
		second := c.nest(request{Name: &other, TTLMS: ms(time.Hour)}, request{Name: &s.name})
		second.entered()
		first.proceed()
		first.reaches(1)
		return func() {
			second.proceed()
			s.require((first.reply().Error == nil) != (second.reply().Error == nil), "exactly one fails", first.reply(), second.reply())
		}
	})
}

func TestWaitThatCanSucceedIsNotFailed(t *testing.T) {
	for _, how := range []string{"spawned", "bare"} {
		t.Run(how, func(t *testing.T) {
			forEachSDK(t, func(s *scene) {
				block := s.connect(s.broker(0)).nest(request{How: how, MS: *ms(breakWithin)}, request{Name: &s.name})
				block.proceed()
				block.ok()
			})
		})
	}
	t.Run("a permit outside the cycle", func(t *testing.T) {
		forEachSDK(t, func(s *scene) {
			outsider := s.connect(s.broker(1)).hold(request{Permits: new(2)})
			block := s.connect(s.broker(0)).nest(request{Permits: new(2)}, request{Name: &s.name, Permits: new(2)})
			block.proceed()
			time.Sleep(breakWithin)
			outsider.release()
			block.ok()
		})
	})
	t.Run("a chain", func(t *testing.T) {
		forEachSDK(t, func(s *scene) {
			c, middle, last := s.connect(s.broker(0)), s.name+"middle", s.name+"last"
			end := c.hold(request{Name: &last})
			second := s.connect(s.broker(1)).nest(request{Name: &middle}, request{Name: &last})
			second.proceed()
			first := c.nest(request{}, request{Name: &middle})
			first.proceed()
			harness.Eventually(s, "inspect to show what the holder waits for", func() bool {
				holders := c.start("inspect", request{}).ok().Lock.Holders
				return len(holders) == 1 && slices.Equal(holders[0].WaitsFor, []string{middle})
			})
			time.Sleep(breakWithin)
			end.release()
			first.ok()
			second.ok()
		})
	})
}
