package lockengine

import (
	"container/list"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/commit"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/inspect"
	"github.com/lockbroker/lockbroker/lockengine/internal/queue"
	"github.com/lockbroker/lockbroker/lockengine/internal/recipe"
	"github.com/lockbroker/lockbroker/lockengine/internal/root"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/internal/sweep"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

const (
	// spareLinger is how long a session beyond the first may go unused.
	spareLinger = time.Minute
	// Reads that can wait do so while this many requests are resuming.
	resumeRush = 100
)

// member is one session of the pool, with every layer that lives and dies with it.
type member struct {
	engine    *Engine
	s         *session.Session
	root      *root.Root
	committer *commit.Committer
	table     *queue.Table
	recipes   *recipe.Book
	sweeper   *sweep.Sweeper
	inspector *inspect.Inspector

	requests list.List
	// reserved is what the requests' znodes may come to, in bytes of path, and noted the same for
	// lasting waits. room limits their sum.
	reserved, noted, room int
	lastUsed              loop.Time
	// explaining has the busy requests of each queue that wait for one read of its holders.
	explaining map[*queue.Queue][]*Request
}

func (e *Engine) openMember() *member {
	m := &member{engine: e, lastUsed: e.loop.Now(), explaining: map[*queue.Queue][]*Request{}}
	m.s = session.Open(session.Config{Loop: e.loop, Store: e.store, Log: e.config.Logger, Took: e.config.Took}, m.handle)
	m.root = root.New(m.s, e.config.Layout, e.secrets, e.tokenFloor)
	m.fitRoom()
	m.committer = commit.New(m.s, commit.Config{
		MaxWrites: layout.MaxIndex - layout.TurnTokens,
		Backlogs:  e.backlogs,
		Committed: func(multi store.Stat) { e.keeper.Saw(m.root.Format(), multi) },
	})
	m.sweeper = sweep.New(m.s, m.committer.LastZxid)
	m.table = queue.NewTable(m.s, m.committer, m.root, queue.Listener{
		Changed: recipe.Wake, Idle: m.sweeper.Idle, Calm: func() bool { return e.resuming < resumeRush },
		Persisted: func(dir layout.Dir, z layout.Znode, node store.Node) { e.keeper.Follow(m.root.Format(), dir, z, node) },
		Examine:   func(dir layout.Dir, z layout.Znode, done func(bool)) { e.keeper.Examine(m.access(), dir, z, done) },
	})
	m.recipes = recipe.NewBook(m.s, m.table, e.secrets)
	m.inspector = inspect.New(m.s, m.committer, m.root, inspect.Config{
		Secrets: e.secrets, Holders: m.holders, Keeper: e.keeper, Revoked: e.renewKept, Waits: e.deadlocks.Answer, Sibling: e.inspectorOf,
	})
	e.members = append(e.members, m)
	return m
}

func (e *Engine) backlogs() (count int) {
	for _, m := range e.members {
		if m.committer.HasBacklog() {
			count++
		}
	}
	return count
}

// budget is the bytes of path that the session's requests and questions may have.
func (m *member) budget() int {
	return min(m.engine.config.SessionBudget, (m.engine.maxRequest+1)/2) - m.root.Cost()
}

// fitRoom leaves a part of the budget for questions, and for turns that outlast their requests.
func (m *member) fitRoom() { m.room = m.budget() - m.budget()/16 }

func (m *member) healthy() bool { return m.s.State() == session.Working && m.s.Connected() }

func (m *member) hasRoomFor(cost int) bool {
	state := m.s.State()
	return (state == session.Working || state == session.Opening) && !m.committer.Worn() && m.reserved+m.noted+cost <= m.room
}

func (m *member) requestsOn(name string) int {
	if q := m.table.Get(name); q != nil {
		return q.Requests()
	}
	return 0
}

func (m *member) handle(event session.Event) {
	switch {
	case m.s.State() == session.Over:
		m.end()
	case event == session.Opened:
		m.root.Enter(m.begin)
	case event == session.Ticked:
		m.tick()
	case m.s.Connected():
		m.committer.Prove()
	}
	m.engine.reviewHealth()
}

func (m *member) begin() {
	if m.s.State() == session.Over {
		return
	}
	m.s.Begin()
	m.engine.maxRequest = m.s.MaxRequest()
	m.fitRoom()
	m.committer.Start(m.root.Fences(), m.root.Format().MaxZxid(), m.budget())
	m.inspector.Listen()
	m.eachRequest(func(r *Request) { r.fail(m.engine.objectionOfRivals(r.dirs...)) })
}

func (m *member) tick() {
	now := m.s.Now()
	if queues, _ := m.table.Size(); queues > 0 || m.noted > 0 {
		m.lastUsed = now
	} else if m.committer.Worn() || (m != m.engine.members[0] && now-m.lastUsed > spareLinger) {
		m.quit(func() {})
		return
	}
	if state := m.s.State(); state == session.Stale || state == session.Stuck {
		outage := m.s.Outage()
		m.engine.watchers.End(m.inspector, outage)
		m.eachRequest(func(r *Request) {
			if r.unplaced() {
				r.fail(outage)
			}
		})
	}
	if !m.s.Proven() {
		m.eachRequest(func(r *Request) {
			if r.state == holding {
				r.fail(errUnproven)
			}
		})
	}
	m.committer.Prove()
}

func (m *member) eachRequest(visit func(*Request)) {
	for e := m.requests.Front(); e != nil; {
		r := e.Value.(*Request) //nolint:forcetypeassert // the list holds nothing else
		e = e.Next()
		visit(r)
	}
}

// end may be repeated.
func (m *member) end() {
	m.engine.watchers.End(m.inspector, m.s.Outage())
	m.eachRequest(func(r *Request) { r.sessionEnded(m.s.Outage()) })
	m.engine.memberEnded(m)
}

// quit closes the session only if no znode of it can matter to anybody.
func (m *member) quit(done func()) {
	switch _, claims := m.table.Size(); {
	case m.s.State() == session.Over:
		done()
	case claims == 0 && m.healthy():
		m.s.Close(errStopping, done)
	default:
		m.s.Abandon(fault.Errorf(SessionLost, "the broker has let go of its ZooKeeper session"))
		done()
	}
}

// stop lets pending writes finish and sweeps, for as long as patience allows.
func (m *member) stop(patience time.Duration, done func()) {
	if !m.healthy() {
		m.quit(done)
		return
	}
	var limit loop.Alarm
	limit.Set(m.s, patience, func() { m.quit(done) })
	m.committer.WhenIdle(func() {
		m.sweeper.All(m.table.All(), func() {
			if limit.IsSet() {
				limit.Stop()
				m.quit(done)
			}
		})
	})
}
