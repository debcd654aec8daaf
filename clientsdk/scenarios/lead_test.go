//go:build scenarios

package scenarios

import (
	"slices"
	"testing"
	"time"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

func (c *client) lead(value string, r request) *call {
	r.Campaign = &value
	return c.start("lead", r)
}

// events lists what a call has sent so far.
func (c *call) events() (kinds []string) {
	responses, _ := c.adapter.responses(c.id)
	for _, r := range responses {
		if !isReply(r) {
			kinds = append(kinds, r.Event)
		}
	}
	return kinds
}

var term = []string{"started", "returned", "stopping", "stopped"}

func TestLeaderStopsBeforeTheNextStarts(t *testing.T) {
	t.Parallel()
	for name, works := range map[string]bool{"started returns at once": false, "started works on": true} {
		t.Run(name, func(t *testing.T) {
			forEachSDK(t, func(s *scene) {
				c := s.connect(s.broker(0))
				first := c.lead("a", request{Owner: "a", Work: works, MS: 500})
				token := first.event("started", nil).Tokens[0]
				second := s.connect(s.broker(1)).lead("b", request{Owner: "b"})
				leader := c.sees([]string{"a"}, []string{"b"}).Holders[0]
				s.require(leader.Value == "a" && leader.Token == token && !first.saw("stopping"), "it keeps the lead", leader)

				first.cancel()
				s.require(second.event("started", nil).Tokens[0] > token, "tokens rise")
				s.require(slices.Equal(first.events(), term), "the first has stopped, once", first.events())
				first.fails("cancelled")
			})
		})
	}
}

func TestLeaderCampaignsAgainAfterALoss(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c := s.connect(s.broker(0))
		leader := c.lead("a", request{Work: true, MS: 200})
		token := leader.event("started", nil).Tokens[0]
		c.start("revoke", request{}).ok()
		cause := leader.event("stopping", nil).Error
		s.require(cause != nil && cause.Kind == "lost" && cause.Reason == "REASON_REVOKED", "stopped is told the cause", cause)
		s.require(leader.event("started", nil).Tokens[0] > token, "it leads again")

		c.start("close", request{})
		leader.fails("closed")
		s.require(slices.Equal(leader.events(), slices.Concat(term, term)), "each start has its stop", leader.events())
		s.connect(s.broker(1)).try(request{Campaign: new("b")}).ok()
	})
}

func TestLeaderOutlastsOutages(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		link := harness.StartProxy(s, s.broker(0))
		link.Refuse()
		leader := s.connect(link.Addr()).lead("a", request{Work: true, TTLMS: ms(shortTTL)})
		time.Sleep(time.Second)
		link.Heal()
		leader.event("started", nil)

		link.Refuse()
		link.Reset()
		leader.event("stopped", nil)
		link.Heal()
		leader.event("started", nil)
	})
}

func TestLeaderWhoseWorkFailsStepsDown(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c := s.connect(s.broker(0))
		gate := c.hold(request{Campaign: new("gate"), Owner: "gate"})
		leader := c.lead("a", request{Owner: "a", Times: 1})
		c.sees([]string{"gate"}, []string{"a"})
		rival := c.queue(2, request{Campaign: new("b")})
		gate.release()
		rival.ok()
		s.require(slices.Equal(leader.events(), term), "it has stopped", leader.events())
		s.require(leader.event("stopping", nil).Error != nil, "stopped is told the cause")
		rival.release()
		leader.event("started", nil)
	})
}

func TestLeaderEndsOnWhatCannotBeMended(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c := s.connect(s.broker(0))
		c.lead("a", request{Name: new("")}).fails("invalid")
		c.hold(request{})
		c.lead("a", request{}).fails("mismatch")

		b := s.scripted()
		denied := s.connect(b.addr).lead("a", longLease)
		b.accept().end(pb.Reason_REASON_INTERNAL)
		b.accept().end(pb.Reason_REASON_DENIED)
		denied.fails("denied")
		s.require(len(denied.events()) == 0, "what never started does not stop", denied.events())
	})
}
