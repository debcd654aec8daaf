package inspect

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// MaxOwnerBytes bounds an owner, and what is shown of another library's znode.
const MaxOwnerBytes = 256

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
	// Granted is when a holder began to hold.
	Granted time.Time
	// ExpiresIn is at most how long a durable znode lasts. If Released, it stays only for a minimum hold.
	ExpiresIn time.Duration
	Released  bool
	// Ending means that it goes in time, whatever its client does.
	Ending bool
	// Wait may be nil, and is not read for a Watch.
	Wait *Wait

	name       string
	session    int64
	firstToken int64
	held       bool
	others     int
	version    int32
}

// Detail is how much of a queue to read.
type Detail struct {
	// contenders limits the holders and waiters together.
	contenders, waiters int
}

// SummaryHolders is the most that a Summary shows.
const SummaryHolders = 16

// The usual details.
var (
	Summary  = Detail{contenders: SummaryHolders}
	Complete = Detail{contenders: 1000, waiters: 1000}
	Blockers = Detail{contenders: mostFollowed + 1, waiters: 1}
)

// maxRereads bounds the chase after the holder of a lock that moves faster than it can be read.
const maxRereads = 6

type answer struct {
	state State
	err   *fault.Error
}

// Inspect reads a name's state, which others may share.
func (in *Inspector) Inspect(dir layout.Dir, d Detail, done func(State, *fault.Error)) {
	query(in, readPatience, fault.ErrTooSlow, done, func(c *call[State]) {
		in.states.ask(strconv.Itoa(d.contenders)+dir.Path, func(done func(answer, int)) {
			in.reading(in.s.For(session.Queries), dir).followed(d, func(state State, err *fault.Error) { done(answer{state, err}, 0) })
		}, func(a answer) { c.finish(a.state, a.err) })
	})
}

// Describe reads the given holders, and leaves out those that have gone.
func (in *Inspector) Describe(dir layout.Dir, first []layout.Znode, holders, waiters int, done func(State)) {
	r := in.reading(in.s.For(session.Locks), dir)
	r.read(first, func() {
		state := State{Name: dir.Name, Path: dir.Path, HolderCount: holders, WaiterCount: waiters, Holders: r.contenders(first)}
		if len(first) > 0 {
			state.Kind = first[0].Kind.Family()
		}
		done(state)
	})
}

// reading is what has been read of one directory's znodes.
//
// A state comes from one listing, which ZooKeeper makes at one moment. A znode that has gone by the time
// it is read may have been released, or replaced by a resume. So nothing is ever concluded from that.
type reading struct {
	*Inspector
	reader session.Reader
	dir    layout.Dir
	known  map[string]Contender
	// durableFor says at most how long a durable znode lasts.
	durableFor func(layout.Format, layout.Dir, layout.Znode, store.Node) time.Duration
}

func (in *Inspector) reading(reader session.Reader, dir layout.Dir) *reading {
	return &reading{Inspector: in, reader: reader, dir: dir, known: map[string]Contender{}, durableFor: in.config.Keeper.Follow}
}

func (r *reading) list(done func([]layout.Znode, error)) {
	r.Inspector.list(session.Queries, r.dir, func(l *listing) {
		if r.reader.Wanted() {
			done(l.queue, l.err)
		}
	})
}

// followed is a state with its contenders' own waits. A Summary has those only if they hold somebody up.
func (r *reading) followed(d Detail, done func(State, *fault.Error)) {
	r.state(d, 0, func(state State, err *fault.Error) {
		if d == Summary && state.WaiterCount == 0 {
			done(state, err)
		} else {
			r.follow(state, func() { done(state, err) })
		}
	})
}

func (r *reading) state(d Detail, rereads int, done func(State, *fault.Error)) {
	r.list(func(znodes []layout.Znode, err error) {
		if err != nil {
			done(State{}, fault.Refusal(err))
			return
		}
		r.chase(znodes, d, rereads, done)
	})
}

// chase lists again while a holder is unread. Each time it reads further ahead, to be there first.
func (r *reading) chase(znodes []layout.Znode, d Detail, rereads int, done func(State, *fault.Error)) {
	head := min(len(znodes), d.wanted(znodes)+1<<rereads-1)
	wanted := slices.Clip(znodes[:head])
	for _, z := range znodes[head:] {
		if z.Kind.IsTurn() { // it may stand for many
			wanted = append(wanted, z)
		}
	}
	r.read(wanted, func() {
		if state, whole := r.stateOf(znodes, d); whole || rereads == maxRereads {
			done(state, nil)
			return
		}
		r.s.Took(count.ReadStateAgain)
		r.state(d, rereads+1, done)
	})
}

// wanted is how many znodes at the head of a queue are to be shown.
func (d Detail) wanted(znodes []layout.Znode) int {
	return min(len(znodes), layout.Holders(znodes)+d.waiters, d.contenders)
}

// stateOf reports whether the state is whole, which it is not if a holder is unread.
func (r *reading) stateOf(znodes []layout.Znode, d Detail) (state State, whole bool) {
	// What is ahead of a resumed, exclusive holder was released on the broker that it came from.
	for i, z := range slices.Backward(znodes[:min(len(znodes), d.contenders)]) {
		if r.known[z.Name].held && z.Kind.Capacity() == 1 {
			znodes = znodes[i:]
			break
		}
	}
	state = State{Name: r.dir.Name, Path: r.dir.Path, HolderCount: layout.Holders(znodes)}
	state.WaiterCount = len(znodes) - state.HolderCount
	for _, z := range znodes {
		if z.Kind.IsTurn() {
			state.WaiterCount += r.known[z.Name].others
		}
	}
	shown := znodes[:d.wanted(znodes)]
	holders := min(len(shown), state.HolderCount)
	state.Holders, state.Waiters = r.contenders(shown[:holders]), r.contenders(shown[holders:])
	if len(znodes) > 0 {
		state.Kind = znodes[0].Kind.Family()
	}
	for _, c := range state.Holders {
		state.Name = cmp.Or(state.Name, c.name)
	}
	return state, len(state.Holders) == holders
}

func (r *reading) contenders(znodes []layout.Znode) (read []Contender) {
	for _, z := range znodes {
		if c, known := r.known[z.Name]; known {
			read = append(read, c)
		}
	}
	return read
}

// read reads those znodes that are not known yet.
func (r *reading) read(znodes []layout.Znode, done func()) {
	loop.Each(znodes, func(z layout.Znode, next func()) {
		if _, known := r.known[z.Name]; known {
			next()
			return
		}
		r.reader.Get(r.dir.Child(z.Name), func(node store.Node, err error) {
			// Another library may keep its znodes to itself.
			if !errors.Is(err, store.ErrNoNode) {
				r.known[z.Name] = r.contenderOf(z, node)
			}
			next()
		})
	}, done)
}

func (r *reading) contenderOf(z layout.Znode, node store.Node) Contender {
	c := Contender{Znode: z, Since: time.UnixMilli(node.Stat.Ctime), session: node.Stat.Owner, version: node.Stat.Version}
	record, err := layout.Decode[layout.Record](node.Data)
	if err != nil || z.Kind.Class == layout.Foreign {
		c.Owner = strings.ToValidUTF8(string(node.Data[:min(len(node.Data), MaxOwnerBytes)]), "\uFFFD")
		return c
	}
	c.Owner, c.Value, c.name = record.Owner, record.Value, record.Name
	c.Unfair, c.Revoked, c.held = record.Unfair, record.Revoked, record.Held
	c.others, c.Ending = record.Others, record.Revoked || record.Released || record.MaxHold > 0
	c.firstToken = r.root.Format().FirstToken(record, node.Stat.Czxid)
	c.Token = c.firstToken + record.Pass
	if record.Since != 0 {
		c.Since = time.UnixMilli(record.Since)
	}
	c.Granted = time.UnixMilli(cmp.Or(record.Granted, c.Since.UnixMilli()))
	if z.Durable() {
		c.ExpiresIn, c.Released, c.session = r.durableFor(r.root.Format(), r.dir, z, node), record.Released, record.Session
		c.Granted = time.UnixMilli(cmp.Or(record.Granted, node.Stat.Ctime))
	}
	return c
}
