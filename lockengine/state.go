package lockengine

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// State is who holds and who awaits a name, as ZooKeeper shows it.
type State struct {
	Name, Path string
	// Kind is that of the head of the queue. It is zero if the queue is empty.
	Kind                     layout.Kind
	Holders, Waiters         []Contender
	HolderCount, WaiterCount int
}

// Contender is one znode in a queue.
type Contender struct {
	layout.Znode
	Owner, Value    string
	Token           int64
	Since           time.Time
	Unfair, Revoked bool

	name       string
	session    int64
	firstToken int64
	held       bool
}

// detail is how much of a queue to read.
type detail struct {
	contenders int
	waiters    bool
	retries    int
}

var (
	summary  = detail{contenders: 16}
	complete = detail{contenders: 1000, waiters: true}
)

// readPatience bounds a call that only reads.
const readPatience = 10 * time.Second

// maxRereads bounds the chase after the holder of a lock that moves faster than it can be read.
const maxRereads = 3

// Inspect reads a name's state.
func (e *Engine) Inspect(name string, done func(State, *Error)) { e.inspect(name, complete, done) }

// Summarize reads as much of a name's state as List does.
func (e *Engine) Summarize(name string, done func(State, *Error)) { e.inspect(name, summary, done) }

func (e *Engine) inspect(name string, d detail, done func(State, *Error)) {
	dir, err := e.dirOf(name)
	if err != nil {
		done(State{}, err)
		return
	}
	query(e, readPatience, errTooSlow, done, func(s *session, c *call[State]) {
		s.readState(dir, d, c.finish)
	})
}

// call is a query that is answered exactly once.
type call[T any] struct {
	done  func(T, *Error)
	limit loop.Alarm
	// cleanUps run when it has been answered.
	cleanUps []func()
}

func (c *call[T]) over() bool { return c.done == nil }

func (c *call[T]) finish(result T, err *Error) {
	if done := c.done; done != nil {
		c.done = nil
		c.limit.Stop()
		runAll(&c.cleanUps)
		done(result, err)
	}
}

// query runs a call whose reads see everything that was committed before it began.
func query[T any](e *Engine, patience time.Duration, late *Error, done func(T, *Error), run func(*session, *call[T])) {
	var nothing T
	s, err := e.healthySession()
	if err != nil {
		done(nothing, err)
		return
	}
	c := &call[T]{done: done}
	c.limit.Set(e.loop, patience, func() { c.finish(nothing, late) })
	s.lane.barrier(func() { run(s, c) })
}

// queueAmong picks a directory's holders and waiters out of its children, in order.
func queueAmong(children []string, shared bool) []layout.Znode {
	var znodes []layout.Znode
	for _, child := range children {
		if z, role := layout.ParseZnode(child, shared); role == layout.InQueue {
			znodes = append(znodes, z)
		}
	}
	slices.SortFunc(znodes, inQueueOrder)
	return znodes
}

// holdersIn counts the znodes at the head of a queue that hold the lock.
func holdersIn(znodes []layout.Znode) int {
	var ahead tally
	for _, z := range znodes {
		if !ahead.admits(z.Kind) {
			break
		}
		ahead.add(z.Kind)
	}
	return ahead.count
}

func (s *session) readQueue(dir layout.Dir, done func([]layout.Znode, *Error)) {
	s.children(dir.Path, func(children []string, err error) {
		if errors.Is(err, store.ErrNoNode) {
			err = nil
		}
		done(queueAmong(children, dir.Shared()), refusalOf(err))
	})
}

func (s *session) readState(dir layout.Dir, d detail, done func(State, *Error)) {
	s.readQueue(dir, func(znodes []layout.Znode, err *Error) {
		s.describe(dir, znodes, d, nil, func(state State) {
			if len(state.Holders) == 0 && state.HolderCount > 0 && d.retries < maxRereads {
				d.retries++ // the holders went while they were being read
				s.readState(dir, d, done)
				return
			}
			done(state, err)
		})
	})
}

// describe reads the znodes of a queue. Those in known are not read again.
func (s *session) describe(dir layout.Dir, znodes []layout.Znode, d detail, known map[string]Contender, done func(State)) {
	wanted := min(len(znodes), d.contenders)
	if !d.waiters {
		wanted = min(wanted, holdersIn(znodes))
	}
	s.readContenders(dir, znodes[:wanted], known, func(read []Contender, vanished []layout.Znode) {
		znodes = slices.DeleteFunc(slices.Clone(znodes), func(z layout.Znode) bool { return slices.Contains(vanished, z) })
		// What is ahead of a resumed, exclusive holder was released on the broker that it came from.
		for i, c := range slices.Backward(read) {
			if c.held && c.Kind.Capacity() == 1 {
				read, znodes = read[i:], znodes[i:]
				break
			}
		}
		state := State{Name: dir.Name, Path: dir.Path, HolderCount: holdersIn(znodes)}
		state.WaiterCount = len(znodes) - state.HolderCount
		shown := min(len(read), state.HolderCount)
		state.Holders, state.Waiters = read[:shown], read[shown:]
		if len(znodes) > 0 {
			state.Kind = znodes[0].Kind.Family()
		}
		for _, c := range read {
			state.Name = cmp.Or(state.Name, c.name)
		}
		done(state)
	})
}

// readContenders reads znodes, and keeps their order.
func (s *session) readContenders(
	dir layout.Dir, znodes []layout.Znode, known map[string]Contender,
	done func(read []Contender, vanished []layout.Znode),
) {
	read := make([]Contender, 0, len(znodes))
	var vanished []layout.Znode
	each(znodes, func(z layout.Znode, next func()) {
		if c, ok := known[z.Name]; ok {
			read = append(read, c)
			next()
			return
		}
		s.get(dir.Path+"/"+z.Name, func(node store.Node, err error) {
			if errors.Is(err, store.ErrNoNode) {
				vanished = append(vanished, z)
			} else {
				read = append(read, contenderOf(z, node))
			}
			next()
		})
	}, func() {
		slices.SortFunc(read, func(a, b Contender) int { return inQueueOrder(a.Znode, b.Znode) })
		done(read, vanished)
	})
}

func contenderOf(z layout.Znode, node store.Node) Contender {
	c := Contender{Znode: z, Since: time.UnixMilli(node.Stat.Ctime), session: node.Stat.Owner}
	record, err := layout.Decode[layout.Record](node.Data)
	if err != nil || z.Kind.Class == layout.Foreign {
		c.Owner = strings.ToValidUTF8(string(node.Data[:min(len(node.Data), MaxOwnerBytes)]), "\uFFFD")
		return c
	}
	c.Owner, c.Value, c.name = record.Owner, record.Value, record.Name
	c.Unfair, c.Revoked, c.held = record.Unfair, record.Revoked, record.Held
	c.firstToken = record.FirstToken(node.Stat.Czxid)
	c.Token = c.firstToken + record.Pass
	if record.Since != 0 {
		c.Since = time.UnixMilli(record.Since)
	}
	return c
}
