package link

import (
	"errors"
	"slices"
	"testing"

	"github.com/lockbroker/lockbroker/lockengine/loop/simloop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// script is a transport that the test answers for, in orders that are hard to get from a server.
type script struct {
	*Session
	t     *testing.T
	world *simloop.Scheduler
	sent  []*Call
	heard []string
}

func (s *script) Send(call *Call)           { s.sent = append(s.sent, call) }
func (s *script) Close(func())              {}
func (s *script) Abandon()                  {}
func (s *script) Connected(store.Handshake) {}
func (s *script) Disconnected(error)        { s.heard = append(s.heard, "down") }
func (s *script) Expired()                  {}

func newScript(t *testing.T) *script {
	s := &script{t: t, world: simloop.New()}
	s.Session = NewSession(s.world.NewLoop(simloop.Clock{}), s, s)
	s.Up(store.Handshake{})
	return s
}

func (s *script) watch(label string) func() {
	return s.Watch("/a", func(_ store.Node, err error) {
		s.heard = append(s.heard, label+map[bool]string{true: " read", false: " failed"}[err == nil])
	}, func(event store.Event) {
		s.heard = append(s.heard, label+map[store.Event]string{store.Changed: " changed", store.Deleted: " deleted"}[event])
	})
}

func (s *script) reply(setsWatch bool, err error) {
	s.t.Helper()
	if len(s.sent) != 1 || s.sent[0].Watch != setsWatch {
		s.t.Fatalf("want one call with Watch %v, got %d: %+v", setsWatch, len(s.sent), s.sent)
	}
	call := s.sent[0]
	s.sent = nil
	s.Answer(call, Reply{Err: err})
}

func (s *script) expect(want ...string) {
	s.t.Helper()
	s.world.RunFor(0)
	if !slices.Equal(s.heard, want) {
		s.t.Fatalf("heard %q, want %q", s.heard, want)
	}
	s.heard = nil
}

func TestDeletionThatOvertakesTheAnswerIsOnlyChanged(t *testing.T) {
	s := newScript(t)
	s.watch("early")
	s.reply(true, nil)
	s.watch("late")
	s.Notify("/a", NodeDeleted)
	s.reply(false, nil)
	s.expect("early read", "early deleted", "late read", "late changed")
	s.watch("next")
	s.reply(true, nil)
}

func TestSubscriberNeverGetsAReadSentBeforeItCame(t *testing.T) {
	s := newScript(t)
	s.watch("first")
	s.watch("second")
	s.watch("third")
	s.reply(true, store.ErrNoNode)
	s.expect("first failed")
	s.reply(true, nil)
	s.expect("second read", "third read")
}

func TestServerWatchOutlivesItsSubscribers(t *testing.T) {
	s := newScript(t)
	for i := range 3 {
		cancel := s.watch("a")
		s.reply(i == 0, nil)
		cancel()
		cancel()
	}
	s.Notify("/a", NodeDeleted)
	s.expect("a read", "a read", "a read")
	if len(s.watches) > 0 {
		t.Error("a fired watch is still kept")
	}
}

func TestReadsShareAnAnswerOnlyUntilSomethingNewIsHeard(t *testing.T) {
	s := newScript(t)
	get := func(label string) { s.Get("/a", func(store.Node, error) { s.heard = append(s.heard, label) }) }
	get("first")
	get("second")
	s.Multi(nil, func([]store.Result, error) { get("after a write") })
	s.Answer(s.sent[1], Reply{})
	s.Notify("/b", DataSet)
	get("after an event")
	for i, want := range [][]string{{"first", "second"}, nil, {"after a write"}, {"after an event"}} {
		s.Answer(s.sent[i], Reply{})
		s.expect(want...)
	}
}

func TestAnswerAfterABreakIsIgnored(t *testing.T) {
	s := newScript(t)
	s.watch("sent")
	s.watch("unsent")
	s.Down(errors.New("cut"))
	s.Up(store.Handshake{})
	s.reply(true, nil)
	s.Notify("/a", NodeDeleted)
	s.expect("down", "sent failed", "unsent failed")
}
