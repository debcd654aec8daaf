//go:build scenarios

package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/wire"
)

// nesting is a block that holds one lock and will ask for another.
type nesting struct{ *lease }

// nest does not wait for the block to be entered.
func (c *client) nest(outer, inner request) nesting {
	inner.FailOnDeadlock = c.s.sdk.has("asks-to-fail") && outer.How == ""
	outer.Inner = &inner
	return nesting{&lease{c.start("nest", outer)}}
}

func (n nesting) entered() {
	n.s.Helper()
	n.next = 0
	n.event("entered", nil)
}

func (n nesting) proceed() {
	n.s.Helper()
	n.entered()
	n.s.start(n.adapter, request{Op: "proceed", Target: n.id}).ok()
}

// nestAt grants the outer lock from a scripted broker, and returns both streams.
func (c *client) nestAt(b *scripted, outer, inner request) (n nesting, outside, inside *stream) {
	c.s.Helper()
	outer.TTLMS, inner.TTLMS, inner.Name = ms(time.Hour), ms(time.Hour), new("inner")
	n = c.nest(outer, inner)
	outside = b.accept()
	c.s.require(outside.first.GetScope() == nil, "a caller that holds nothing sends no scope", outside.first)
	outside.durable = outer.MaxHoldMS != nil
	outside.grant(bigToken, time.Hour)
	n.proceed()
	return n, outside, b.accept()
}

func TestWaitInABlockSaysWhatItHolds(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		b := s.scripted()
		_, _, st := s.connect(b.addr).nestAt(b, request{}, request{})
		for range 2 { // the request, and its resume
			scope := st.first.GetScope()
			s.require(scope.GetBlocked() && len(scope.GetHolds()) == 1, "the block's lock is certain", st.first)
			held := scope.GetHolds()[0]
			s.require(held.GetName() == s.name && held.GetFencingToken() == bigToken, "it has the name and token", held)
			st.queue()
			st.move()
			st = b.accept()
		}
	})
}

func TestHoldThatMayEndIsNotCertain(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		outers := []request{{How: "spawned", MS: *ms(time.Hour)}, {How: "bare", MS: *ms(time.Hour)}}
		if !s.sdk.has("asks-to-fail") {
			outers = append(outers, request{MaxHoldMS: ms(2 * time.Hour)})
		}
		for _, outer := range outers {
			b := s.scripted()
			_, _, st := s.open(s.adapter(), request{Address: b.addr}).nestAt(b, outer, request{})
			s.require(!st.first.GetScope().GetBlocked(), "the broker may not fail the wait", outer, st.first)
		}
	})
}

func TestDeadlockIsAKindOfBusy(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		b := s.scripted()
		n, outside, inside := s.connect(b.addr).nestAt(b, request{}, request{})
		inside.queue()
		deadlock, err := wire.Errorf(pb.Reason_REASON_BUSY, "the broker's words").GRPCStatus().
			WithDetails(&pb.Deadlock{Cycle: []*pb.DeadlockStep{{Name: "inner", BlockedBy: "other"}, {}}})
		s.check(err)
		inside.ended <- deadlock.Err()
		outside.awaitRelease()
		outside.confirmRelease()
		busy := n.fails("busy")
		s.require(len(busy.Cycle) == 2 && busy.Cycle[0].Name == "inner" && busy.Cycle[0].BlockedBy == "other", "it has the cycle", busy)
		s.require(strings.Contains(busy.Message, "the broker's words"), "it has the message", busy)
		b.wasNotAsked()
	})
}

func TestDefaultOwnersTellThreadsAndTasksApart(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c := s.connect(s.broker(0))
		var blocks []nesting
		for range 2 {
			blocks = append(blocks, c.nest(request{Shared: true}, request{Name: new(s.name + "inner")}))
			blocks[len(blocks)-1].entered()
		}
		holders := owners(c.try(request{}).fails("busy").Holders)
		s.require(len(holders) == 2 && holders[0] != holders[1], "the owners differ", holders)
		for i, block := range blocks {
			s.require(slices.Index(strings.Split(holders[i], "/"), asJSON(c.adapter.process.Pid)) == 2, "they start with host/program/pid", holders)
			block.proceed()
			block.ok()
		}
	})
}
