//go:build scenarios

package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/wire"
)

// take asks for a handle, which lasts for an hour unless it says otherwise.
func (c *client) take(r request) *call {
	if r.TTLMS == nil {
		r.TTLMS = ms(time.Hour)
	}
	return c.start("take", r)
}

func (c *client) renew(text string) *call    { return c.start("renew", request{Text: &text}) }
func (c *client) giveBack(text string) *call { return c.start("give_back", request{Text: &text}) }

func TestHandleOutlivesItsProcess(t *testing.T) {
	underFaults(t, func(s *scene, brokers []string) func() {
		a := s.ownAdapter()
		taker := s.open(a, request{Address: strings.Join(brokers, ",")})
		taken := taker.take(request{}).ok()
		s.require(taken.LeftMS > *ms(time.Hour / 2) && taken.LeftMS <= *ms(time.Hour), "the deadline is within the ttl", taken.LeftMS)
		s.require(taken.Shown != "" && !strings.Contains(taken.Shown, strings.Split(taken.Text, ".")[1]), "printing keeps the secret", taken)
		taker.start("close", request{}).ok()
		s.check(a.stdin.Close())
		receive(s, "the adapter to exit", a.exited)
		return func() {
			// Any SDK takes the text of any other.
			c := newScene(s.T, sdks[(slices.Index(sdks, s.sdk)+1)%len(sdks)])
			c.name = s.name
			later := c.connect(brokers...)
			later.try(request{}).fails("busy")
			renewed := later.renew(" " + taken.Text + "\r\n").ok()
			c.require(renewed.Tokens[0] == taken.Tokens[0] && renewed.LeftMS > *ms(time.Hour / 2), "a renewal gives the token and a deadline", renewed)
			c.require(later.giveBack(taken.Text).ok().Held, "it was held")

			next := later.try(request{})
			c.require(next.token() > taken.Tokens[0], "tokens rise")
			c.require(!later.giveBack(taken.Text).ok().Held, "a repeated release frees nothing")
			later.renew(taken.Text).fails("lost")
			later.try(request{}).fails("busy")
		}
	})
}

func TestHandleLapsesWithoutARenewal(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c, start := s.connect(s.broker(0)), time.Now()
		taken := c.take(request{TTLMS: ms(shortTTL)}).ok()
		next := s.connect(s.broker(1)).take(request{TTLMS: ms(shortTTL)}).ok()
		s.require(time.Since(start) >= shortTTL, "the ttl is honoured", time.Since(start))
		s.require(next.LeftMS > 0 && next.LeftMS <= *ms(shortTTL), "the deadline allows for the wait", next.LeftMS)
		loss := c.renew(taken.Text).fails("lost")
		s.require(loss.Reason == "REASON_LEASE_EXPIRED" && !strings.Contains(loss.Message, taken.Text), "the loss says why, and keeps the secret", loss)
	})
}

func TestHandlesOfEveryKind(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c := s.connect(s.broker(0), s.broker(1))
		for _, kind := range []struct {
			request
			holders int
		}{
			{request{Names: []string{s.name + "é", s.name}}, 1}, {request{Permits: new(2)}, 2}, {request{Campaign: new("here")}, 1},
		} {
			kind.WaitMS, kind.Owner = new(0), "taker"
			var texts []string
			for range kind.holders {
				taken := c.take(kind.request).ok()
				s.require(len(taken.Tokens) == max(len(kind.Names), 1), "each name has a token", taken.Tokens)
				texts = append(texts, taken.Text)
			}
			busy := c.take(kind.request).fails("busy")
			s.require(slices.Contains(owners(busy.Holders), "taker"), "busy shows the holder", busy)
			for _, text := range texts {
				c.giveBack(text).ok()
			}
		}
		reader := c.take(request{Shared: true, MinHoldMS: ms(time.Hour)}).ok()
		c.hold(request{Shared: true}).release()
		c.giveBack(reader.Text).ok()
		c.try(request{}).fails("busy")
	})
}

func TestBadHandleFreesNothing(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c := s.connect(s.broker(0))
		taken := c.take(request{}).ok()
		for _, text := range []string{"", "nonsense", "lb1.", "lb1.é.é", taken.Text[:20], taken.Text[:len(taken.Text)-4], s.scriptedText()} {
			c.renew(text).fails("invalid")
			refusal := c.giveBack(text).fails("invalid")
			s.require(!strings.Contains(refusal.Message, taken.Text[:20]), "the error keeps the secret", refusal)
		}
		c.take(request{TTLMS: new(0)}).fails("invalid")
		c.try(request{}).fails("busy")

		c.start("revoke", request{}).ok()
		s.require(c.renew(taken.Text).fails("lost").Reason == "REASON_REVOKED", "a renewal learns of a revocation")
		c.giveBack(taken.Text).ok()
		c.try(request{}).ok()
	})
}

func TestWaitingTakeKeepsItsPlaceWhenItsBrokerDies(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		dying := s.ownBroker()
		c, other := s.connectInOrder(dying.Addr(), s.broker(0)), s.connect(s.broker(1))
		holder := other.hold(request{Owner: "holder"})
		waiter := c.take(request{Owner: "waiter"})
		other.sees([]string{"holder"}, []string{"waiter"})
		last := other.queue(2, request{})
		dying.Kill()
		holder.release()
		text := waiter.ok().Text
		last.stillWaits()
		c.giveBack(text).ok()
		last.ok()
	})
}

func TestTakeIsRepeatedSafely(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		a, b := s.scripted(), s.scripted()
		taking := s.connectInOrder(a.addr, b.addr).take(request{WaitMS: ms(time.Hour), MinHoldMS: ms(time.Minute)})
		first, answer := acceptCall[pb.AcquireLeaseRequest](a)
		s.require(len(first.GetLeaseId()) >= 16 && first.GetFirstAttempt(), "the first call has a new lease id", first)
		answer <- wire.Errorf(pb.Reason_REASON_BROKER_STOPPING, "scripted")

		second, answer := acceptCall[pb.AcquireLeaseRequest](b)
		s.require(second.GetLeaseId() == first.GetLeaseId() && !second.GetFirstAttempt(), "a repeat has the same one", second)
		s.require(second.GetWait().AsDuration() <= first.GetWait().AsDuration() && second.GetMinHold().AsDuration() == time.Minute,
			"it has the rest of the wait, and the holds", second)
		answer <- s.scriptedLease(time.Minute)

		// Both brokers get the chance, as the first may have been found to work again.
		for renewed := false; !renewed; {
			select {
			case call := <-a.calls:
				call.answer <- wire.Errorf(pb.Reason_REASON_BROKER_STOPPING, "scripted")
			case call := <-b.calls:
				call.answer <- &pb.RenewLeaseResponse{FencingToken: bigToken, ValidFor: durationpb.New(time.Hour)}
				renewed = true
			case <-time.After(patience):
				s.Fatalf("%s did not renew a grant that had under half of its ttl left", s.sdk.name)
			}
		}
		taken := taking.ok()
		s.require(taken.Tokens[0] == bigToken && taken.LeftMS > *ms(time.Hour / 2), "the token is exact, and the deadline renewed", taken)
	})
}

func TestTakeHonoursARetryDelay(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		b := s.scripted()
		taking := s.connect(b.addr).take(request{WaitMS: ms(time.Hour)})
		_, answer := acceptCall[pb.AcquireLeaseRequest](b)
		refused := time.Now()
		answer <- overloaded(retryDelay)
		_, answer = acceptCall[pb.AcquireLeaseRequest](b)
		s.require(time.Since(refused) >= retryDelay, "it waits for the delay", time.Since(refused))
		answer <- s.scriptedLease(time.Hour)
		taking.ok()
	})
}

func TestTakeThatIsGivenUpIsUndone(t *testing.T) {
	for name, giveUp := range map[string]func(*client, *call, chan<- any) (kind string){
		"cancelled": func(_ *client, taking *call, _ chan<- any) string { taking.cancel(); return "cancelled" },
		"unavailable": func(_ *client, _ *call, answer chan<- any) string {
			answer <- status.Error(codes.Unavailable, "as from a proxy")
			return "unavailable"
		},
	} {
		t.Run(name, func(t *testing.T) {
			forEachSDK(t, func(s *scene) {
				b := s.scripted()
				c := s.connect(b.addr)
				taking := c.take(request{WaitMS: new(0)})
				first, answer := acceptCall[pb.AcquireLeaseRequest](b)
				kind := giveUp(c, taking, answer)

				again, answer := acceptCall[pb.AcquireLeaseRequest](b)
				s.require(again.GetLeaseId() == first.GetLeaseId() && !again.GetFirstAttempt() && again.GetWait() != nil, "it tries once more", again)
				answer <- s.scriptedLease(time.Hour)
				release, answer := acceptCall[pb.ReleaseLeaseRequest](b)
				s.require(release.GetLease() == s.scriptedText(), "it releases what it finds", release)
				answer <- &pb.ReleaseLeaseResponse{WasHeld: true}
				taking.fails(kind)
			})
		})
	}
}

func TestTakeGoesPastAnOlderBroker(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		old := s.scripted()
		refuse := func() {
			_, answer := acceptCall[pb.AcquireLeaseRequest](old)
			answer <- status.Error(codes.Unimplemented, "unknown method")
		}
		taking := s.connectInOrder(old.addr, s.broker(0)).take(request{})
		refuse()
		taking.ok()

		taking = s.connect(old.addr).take(request{})
		refuse()
		refusal := taking.fails("invalid")
		s.require(strings.Contains(refusal.Message, "old"), "the error says that the broker is too old", refusal)
	})
}
