package memstore

import (
	"math"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/loop/simloop"
	"github.com/lockbroker/lockbroker/lockengine/store"
	"github.com/lockbroker/lockbroker/lockengine/store/storetest"
)

type testLink struct {
	store *Store
	id    int64
}

func (l testLink) Break()  { l.store.Disconnect(l.id) }
func (l testLink) Mend()   { l.store.Reconnect(l.id) }
func (l testLink) Expire() { l.store.Expire(l.id) }

func TestConformance(t *testing.T) {
	var s *Store
	storetest.Run(t, storetest.Backend{
		Root: func(*testing.T) string {
			s = New()
			return "/root"
		},
		Connect: func(t *testing.T) (*storetest.Client, storetest.Link) {
			c := storetest.Connect(t, s)
			return c, testLink{s, c.Handshake().SessionID}
		},
	})
}

func TestSequenceSticksAtItsLimit(t *testing.T) {
	s := New()
	c := storetest.Connect(t, s)
	c.Commit(storetest.Create("/d"))
	if err := s.SetNextSequence("/d", math.MaxInt32-1); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"/d/a2147483646", "/d/b2147483647", "/d/c2147483647"} {
		if got := c.Commit(store.Op{Kind: store.Create, Path: want[:4], Sequential: true})[0].Path; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	stat := c.Read("/d").Stat
	if next := uint32(stat.Cversion+stat.NumChildren) / 2; next != math.MaxInt32 {
		t.Errorf("the stat predicts %d", next)
	}
}

type deaf struct{}

func (deaf) Connected(store.Handshake) {}
func (deaf) Disconnected(error)        {}
func (deaf) Expired()                  {}

func TestAbandonedSessionExpiresAndLeavesNothing(t *testing.T) {
	world, s := simloop.New(), New()
	l := world.NewLoop(simloop.Clock{})
	session := s.Open(l, deaf{})
	world.RunFor(0)
	session.Multi([]store.Op{storetest.Ephemeral("/a")}, func([]store.Result, error) {})
	session.Watch("/", func(store.Node, error) {}, func(store.Event) {})
	session.Abandon()

	world.RunFor(s.SessionTimeout - time.Millisecond)
	if len(s.Paths()) != 1 {
		t.Fatalf("before the timeout the znodes are %v", s.Paths())
	}
	world.RunFor(time.Millisecond)
	if left := len(s.Paths()) + len(s.sessions) + len(s.server.watches) + len(s.server.Tree.ephemerals); left > 0 {
		t.Fatalf("%d things are left", left)
	}
}
