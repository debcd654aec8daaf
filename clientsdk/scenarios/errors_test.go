//go:build scenarios

package scenarios

import (
	"strings"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

func TestBusyIsNotUnavailable(t *testing.T) {
	t.Parallel()
	orphan := harness.StartBroker(t, "serve", "--zookeeper", harness.FreeAddr())
	playAll(t, sdks, func(s *scene) {
		s.prefer(orphan.Addr(), s.broker(0))
		c := s.connect(s.broker(0))
		holder := c.hold(request{Owner: "first"})
		busy := c.try(request{}).fails("busy")
		s.require(busy.Reason == "REASON_BUSY" && len(busy.Holders) == 1, "busy shows the holder", busy)
		s.require(busy.Holders[0].Owner == "first" && busy.Holders[0].Token == holder.token(), "it is the holder", busy)
		s.require(strings.Contains(busy.Message, "first"), "the message names the holder", busy)

		unavailable := s.connect(orphan.Addr()).try(request{}).fails("unavailable")
		s.require(unavailable.Reason == "REASON_NO_ZOOKEEPER", "the reason is the broker's", unavailable)
		s.connect(orphan.Addr(), s.broker(0)).try(request{}).fails("busy")
	})
}

func TestAbsentBrokerIsNamedPromptly(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		tcp, unix := harness.FreeAddr(), s.socket()
		c := s.connect(tcp, unix)
		for _, op := range []string{"acquire", "inspect", "list", "revoke", "watch", "follow"} {
			// An SDK that went on trying for the ttl would outlast the driver's patience.
			text := c.start(op, request{TTLMS: ms(time.Hour)}).fails("unavailable").Message
			s.require(strings.Contains(text, tcp) && strings.Contains(text, unix), op+" names both addresses", text)
		}
	})
}

func TestBrokerThatComesLateIsUsedAtOnce(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		link := harness.StartProxy(s, s.broker(0))
		link.Refuse()
		c := s.connect(link.Addr())
		c.ask(request{}).fails("unavailable")
		link.Heal()
		c.hold(request{})
	})
}

func TestInvalidRequests(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c := s.connect(s.broker(0))
		for what, r := range map[string]request{
			"empty name":         {Name: new("")},
			"long name":          {Name: new(strings.Repeat("é", 257))},
			"name past gRPC's":   {Name: new(strings.Repeat("x", 100<<10))},
			"long owner":         {Owner: strings.Repeat("x", 100<<10)},
			"no names":           {Names: []string{}},
			"repeated name":      {Names: []string{s.name, s.name}},
			"zero ttl":           {TTLMS: new(0)},
			"negative wait":      {WaitMS: new(-1)},
			"zero permits":       {Permits: new(0)},
			"unfair shared lock": {Unfair: true, Shared: true},
		} {
			failure := c.ask(r).reply().Error
			s.require(failure != nil && failure.Kind == "invalid", what+" is invalid", failure)
		}
		c.start("inspect", request{Name: new("")}).fails("invalid")
		c.start("watch", request{Name: new("")}).fails("invalid")
		c.try(request{}).ok()
	})
}

func TestInvalidOptions(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		token := s.file("token", []byte("secret"))
		for _, r := range []request{
			{Address: "localhost"},
			{Address: "localhost:0"},
			{Address: "http://localhost:5625"},
			{Address: "unix://relative"},
			{Address: " , "},
			{Address: s.broker(0), CAFile: token + ".absent"},
			{Address: s.broker(0), CAFile: token},
			{Address: s.broker(0), CertFile: token},
			{Address: s.broker(0), TokenFile: token + ".absent"},
			{Address: s.broker(0), TokenFile: s.file("lines", []byte("a\nb"))},
			{Address: "broker.invalid:5625", TokenFile: token},
		} {
			r.Op = "open"
			failure := s.start(s.adapter(), r).reply().Error
			s.require(failure != nil && failure.Kind == "invalid", "the options are invalid", asJSON(r), failure)
		}
	})
}

func TestLimit(t *testing.T) {
	t.Parallel()
	strict := newScene(t, nil).ownBroker("--max-waiters", "1")
	playAll(t, sdks, func(s *scene) {
		c := s.connectInOrder(strict.Addr(), s.broker(0))
		c.hold(request{})
		c.ask(request{}).fails("limit")
	})
}
