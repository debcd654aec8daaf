package survey

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
	"github.com/lockbroker/lockbroker/lockengine/store/memstore"
)

var seed = flag.Uint64("seed", rand.Uint64(), "the seed of the random changes")

// site is a survey of a store in memory, on a test's own clock. It counts what the survey reads.
type site struct {
	*Survey
	t      *testing.T
	store  *memstore.Store
	layout layout.Layout
	// queues has the paths of each name's znodes.
	queues                  map[string][]string
	listings, names, states atomic.Int64
	overloaded              atomic.Bool
	glanced                 sync.Map
}

func withSite(t *testing.T, maxNames int, test func(*site)) {
	synctest.Test(t, func(t *testing.T) {
		s := &site{t: t, store: memstore.New(), layout: layout.Layout{Root: "/root"}, queues: map[string][]string{}}
		s.apply(store.Op{Path: s.layout.Root})
		for i := range layout.Buckets {
			s.apply(store.Op{Path: s.layout.Bucket(i)})
		}
		s.Survey = New(Config{Store: s, Layout: s.layout, Reader: s, MaxNames: maxNames})
		test(s)
		time.Sleep(2 * linger)
	})
}

func (s *site) Open(l loop.Loop, listener store.Listener) store.Session {
	return countingSession{s.store.Open(l, listener), s}
}

type countingSession struct {
	store.Session
	*site
}

func (c countingSession) WatchChildren(path string, done func([]string, error), fired func(store.Event)) func() {
	return c.Session.WatchChildren(path, func(children []string, err error) {
		c.listings.Add(1)
		c.names.Add(int64(len(children)))
		done(children, err)
	}, fired)
}

func (s *site) Glance(_ context.Context, queues []lockengine.Listed) (states []lockengine.State, err error) {
	if s.overloaded.Load() {
		return nil, errors.New("overloaded")
	}
	for _, q := range queues {
		holders := layout.Holders(q.Queue)
		s.glanced.Store(q.Dir.Name, true)
		states = append(states, lockengine.State{
			Name: q.Dir.Name, Path: q.Dir.Path, HolderCount: holders, WaiterCount: len(q.Queue) - holders, Holders: make([]lockengine.Contender, holders),
		})
	}
	return states, nil
}

func (s *site) State(_ context.Context, name string, _ bool) (lockengine.State, error) {
	s.states.Add(1)
	return lockengine.State{Name: name, Waiters: make([]lockengine.Contender, 1000)}, nil
}

func (s *site) apply(op store.Op) string {
	results, err := s.store.Apply(op)
	if err != nil {
		s.t.Fatal(op.Path, err)
	}
	return results[0].Path
}

func (s *site) join(name string) {
	dir, _ := s.layout.Dir(name)
	if s.queues[name] == nil {
		s.apply(store.Op{Path: dir.Path})
	}
	s.queues[name] = append(s.queues[name], s.apply(store.Op{Path: dir.Child("contender-"), Sequential: true}))
}

func (s *site) leave(name string) {
	dir, _ := s.layout.Dir(name)
	s.apply(store.Deletion(s.queues[name][0]))
	if s.queues[name] = s.queues[name][1:]; len(s.queues[name]) == 0 {
		s.apply(store.Deletion(dir.Path))
		delete(s.queues, name)
	}
}

func (s *site) hold(count int) {
	for i := range count {
		s.join(fmt.Sprint("held/", i))
	}
}

func anyName(string) bool { return true }

func (s *site) view(page int) View {
	v, err := s.View(s.t.Context(), Query{Page: page, MayRead: anyName})
	if err != nil {
		s.t.Fatal(err)
	}
	return v
}

// watch views as an open page does.
func (s *site) watch(span time.Duration) View {
	for end := time.Now().Add(span); time.Now().Before(end); time.Sleep(time.Second) {
		s.view(1)
	}
	return s.view(1)
}

func TestSurveyEndsUpWithEveryChange(t *testing.T) {
	t.Log("-seed", *seed)
	random := rand.New(rand.NewPCG(*seed, 0))
	withSite(t, 0, func(s *site) {
		for range 30 {
			for range 200 {
				switch name, sessions := fmt.Sprint("name/", random.IntN(400)), s.store.Sessions(); {
				case random.IntN(300) == 0 && len(sessions) > 0:
					[]func(int64){s.store.Expire, s.store.Disconnect}[random.IntN(2)](sessions[len(sessions)-1])
				case random.IntN(100) == 0:
					s.overloaded.Store(!s.overloaded.Load())
				case random.IntN(20) == 0:
					s.view(1)
					time.Sleep(time.Duration(random.IntN(700)) * time.Millisecond)
				case s.queues[name] != nil && random.IntN(3) > 0:
					s.leave(name)
				default:
					s.join(name)
				}
			}
			s.overloaded.Store(false)
			// A view must have whatever came before the time that it claims.
			for changed := time.Now(); !s.view(1).NamesAsOf.After(changed); time.Sleep(100 * time.Millisecond) {
				if time.Since(changed) > 5*time.Second {
					s.t.Fatalf("the survey stays behind: %v", s.view(1).Problem)
				}
			}
			var got, want []string
			for page := range s.view(1).Pages {
				for _, lock := range s.view(page + 1).Locks {
					got = append(got, fmt.Sprint(lock.Name, ":", lock.HolderCount+lock.WaiterCount))
				}
			}
			for _, name := range slices.Sorted(maps.Keys(s.queues)) {
				want = append(want, fmt.Sprint(name, ":", len(s.queues[name])))
			}
			if !slices.Equal(got, want) {
				s.t.Fatalf("the survey has\n%v, want\n%v", got, want)
			}
		}
	})
}

func TestSurveyCostsNoMoreForMoreLocksOrPages(t *testing.T) {
	const held, seconds = 20_000, 20
	withSite(t, 0, func(s *site) {
		s.hold(held)
		if time.Sleep(time.Minute); len(s.store.Sessions()) > 0 {
			s.t.Error("the survey has started before any question")
		}
		if v := s.view(1); !v.AsOf.IsZero() || v.Progress >= 1 || v.Names == 0 || s.listings.Load() > int64(firstPatience/readTime) {
			s.t.Errorf("the first view has %d names at progress %v, for %d listings", v.Names, v.Progress, s.listings.Load())
		}
		if v := s.watch(5 * time.Second); v.Names != held || v.Progress != 1 {
			s.t.Fatalf("it then has %d names at progress %v", v.Names, v.Progress)
		}

		s.listings.Store(0)
		for range seconds {
			for page := range 6 {
				s.view(page + 1)
			}
			time.Sleep(time.Second)
		}
		if listings := s.listings.Load(); listings > (seconds+1)*rechecksPerRound {
			s.t.Errorf("%d listings while nothing changed", listings)
		}

		s.names.Store(0)
		for second := range seconds {
			for i := range 300 {
				s.join(fmt.Sprint("passing/", second, "/", i))
				s.leave(fmt.Sprint("passing/", second, "/", i))
			}
			s.join("held/9999")
			if v := s.watch(time.Second); second > 0 && (time.Since(v.AsOf) > 2*roundGap || v.Waiters < second) {
				s.t.Errorf("a view is %v old, and has %d of %d waiters", time.Since(v.AsOf), v.Waiters, second+1)
			}
		}
		if names, lag := s.names.Load(), time.Since(s.view(1).NamesAsOf); names > seconds*relistedPerRound*11/10 || lag < 2*time.Second || lag > 6*time.Second {
			s.t.Errorf("%d names were listed while others came and went, and new ones may be %v late", names, lag)
		}

		if time.Sleep(linger + time.Second); len(s.store.Sessions()) > 0 || s.store.Watches() > 0 {
			s.t.Errorf("%d watches outlast the last question", s.store.Watches())
		}
		s.locked(func() {
			if s.run != nil {
				s.t.Error("the index outlasts the last question")
			}
		})
	})
}

func TestPagesShareAScanOnlyIfTheyMayReadTheSame(t *testing.T) {
	withSite(t, 0, func(s *site) {
		s.hold(200)
		s.watch(3 * time.Second)
		time.Sleep(roundGap / 2)
		looks := 0
		for page := range 4 {
			for prefix, want := range map[string]int{"held/": 200, "held/1": 111} {
				mayRead := func(name string) bool { looks++; return strings.HasPrefix(name, prefix) }
				v, err := s.View(s.t.Context(), Query{Filter: Filter{Sight: prefix}, Page: page + 1, MayRead: mayRead})
				if err != nil || v.Names != want || v.Page != min(page+1, v.Pages) {
					s.t.Errorf("a reader of %s has %d names on page %d: %v", prefix, v.Names, v.Page, err)
				}
			}
		}
		if looks != 2*200 {
			s.t.Errorf("eight pages of two readers looked at %d names", looks)
		}
	})
}

func TestSurveyHearsOfUnfairWaitersOnALockThatNoPageShows(t *testing.T) {
	withSite(t, 0, func(s *site) {
		s.hold(2 * PageSize)
		dir, _ := s.layout.Dir("unfair")
		s.apply(store.Op{Path: dir.Path})
		z := layout.Znode{Kind: layout.Kind{Class: layout.RacedTurn}, ID: layout.ID("", []byte("turn"))}
		turn := s.apply(store.Op{Path: dir.Child(z.Prefix(false)), Sequential: true})
		s.view(1)
		for _, changes := range []bool{false, true, false, true} {
			if s.glanced.Clear(); changes {
				s.apply(store.Op{Kind: store.SetData, Path: turn, Version: store.AnyVersion})
			}
			s.watch(3 * time.Second)
			if _, read := s.glanced.Load("unfair"); read != changes {
				s.t.Errorf("that its turn has changed is %t, and that it was read again %t", changes, read)
			}
		}
	})
}

func TestSurveySaysWhenThereAreTooManyNames(t *testing.T) {
	withSite(t, 100, func(s *site) {
		s.hold(100)
		if v := s.view(1); v.Names != 100 || v.TooMany {
			s.t.Errorf("at the limit it has %d names, and TooMany is %t", v.Names, v.TooMany)
		}
		s.join("one/more")
		if v := s.watch(2 * time.Second); v.Names != 100 || !v.TooMany {
			s.t.Errorf("past it, it has %d names, and TooMany is %t", v.Names, v.TooMany)
		}
	})
}

func TestPagesShareAndPaceTheirReadingsOfQueues(t *testing.T) {
	withSite(t, 0, func(s *site) {
		read := func(names ...string) time.Duration {
			start := time.Now()
			for _, name := range names {
				if _, err := s.Chain(s.t.Context(), name, anyName); err != nil {
					s.t.Fatal(err)
				}
			}
			return time.Since(start)
		}
		if took := read(slices.Repeat([]string{"same"}, 100)...); took > 0 || s.states.Load() != 1 {
			s.t.Errorf("one name was read %d times, in %v", s.states.Load(), took)
		}
		if took := read(strings.Fields("a b c d same")...); took < 2*time.Second || s.states.Load() != 6 {
			s.t.Errorf("%d long queues were read in %v", s.states.Load(), took)
		}
	})
}
