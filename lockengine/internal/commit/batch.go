package commit

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/store"
)

const (
	opOverhead = 48
	// A sequential znode's path is this much longer than its Op's.
	sequenceBytes = 10
	// ZooKeeper serves all sessions in one line, so those with a backlog share this much of it.
	backlogBytes, leastBytes = 256 << 10, 32 << 10
)

// ErrOverBudget refuses a write whose ephemeral znodes the session has no room for.
var ErrOverBudget = errors.New("the session has no room for more ephemeral znodes")

// Account is the part of the session's budget that one owner of ephemeral znodes has.
type Account struct{ bytes int }

// Refund closes an account whose znodes are all known to be gone.
func (c *Committer) Refund(a *Account) {
	c.spent -= a.bytes
	a.bytes = 0
}

// Spent is the sum of all accounts.
func (c *Committer) Spent() int { return c.spent }

// Batch is one Multi. Its first operation sets a fence znode at a known version.
type Batch struct {
	c      *Committer
	ops    []store.Op
	writes []Write
	// ends[i] is the index after the last operation of writes[i].
	ends  []int
	bytes int
	// allowance is what the write that is being built may still spend.
	allowance int
}

// Reserve must come before a write adds ephemeral znodes. They replace any that the account had. If
// there is no room, the write must add nothing.
func (b *Batch) Reserve(a *Account, bytes int) bool {
	if more := bytes - a.bytes; more > 0 {
		if b.c.spent+more > b.c.budget {
			return false
		}
		b.c.spent, a.bytes = b.c.spent+more, bytes
	}
	b.allowance = bytes
	return true
}

// Add appends an operation, and returns its index among the write's results.
func (b *Batch) Add(op store.Op) int {
	if op.Ephemeral {
		if b.allowance -= pathBytes(op); b.allowance < 0 {
			panic(fmt.Sprintf("no room was reserved for %s", op.Path))
		}
	}
	b.ops = append(b.ops, op)
	b.bytes += len(op.Path) + len(op.Data) + opOverhead
	return len(b.ops) - 1 - b.start(len(b.writes))
}

func pathBytes(op store.Op) int {
	if op.Sequential {
		return store.PathBytes(op.Path) + sequenceBytes
	}
	return store.PathBytes(op.Path)
}

func (l *lane) newBatch(room int) *Batch {
	return &Batch{c: l.c, ops: append(make([]store.Op, 0, room+1), l.fence(FenceData))}
}

func (b *Batch) build(w Write) {
	b.allowance = 0
	w.Build(b)
	b.writes, b.ends = append(b.writes, w), append(b.ends, len(b.ops))
}

// roomInMulti leaves most of a request for the write that passes the mark. The largest has under 200 KiB.
func (c *Committer) roomInMulti() int {
	return min(c.s.MaxRequest()/4, max(backlogBytes/max(c.config.Backlogs(), 2), leastBytes))
}

func (b *Batch) opsOf(write int) []store.Op { return b.ops[b.start(write):b.ends[write]] }

func (b *Batch) start(write int) int {
	if write == 0 {
		return 1
	}
	return b.ends[write-1]
}

// Do submits fixed operations. If one creates an ephemeral znode, it needs an account.
func (c *Committer) Do(class Class, account *Account, ops []store.Op, done func(refused store.Op, err error)) {
	c.Submit(class, &fixed{c: c, account: account, ops: ops, done: func(_ store.Stat, refused store.Op, err error) { done(refused, err) }})
}

// Write is Do for operations on persistent znodes. It also gives the Multi's own Stat.
func (c *Committer) Write(class Class, ops []store.Op, done func(multi store.Stat, refused store.Op, err error)) {
	c.Submit(class, &fixed{c: c, ops: ops, done: done})
}

type fixed struct {
	c       *Committer
	account *Account
	ops     []store.Op
	done    func(multi store.Stat, refused store.Op, err error)
	err     error
}

func (w *fixed) Build(b *Batch) {
	if at := slices.IndexFunc(w.ops, func(op store.Op) bool { return op.Ephemeral }); at >= 0 && !b.Reserve(w.account, pathBytes(w.ops[at])) {
		w.err = ErrOverBudget
		return
	}
	for _, op := range w.ops {
		b.Add(op)
	}
	w.err = nil
}

func (w *fixed) Committed(multi store.Stat, _ []store.Result) {
	w.c.s.Soon(func() { w.done(multi, store.Op{}, w.err) })
}

func (w *fixed) Refused(op store.Op, err error) bool {
	w.c.s.Soon(func() { w.done(store.Stat{}, op, err) })
	return false
}

// Delete deletes one of the session's znodes, unless it has gone already.
func (c *Committer) Delete(path string, done func()) {
	c.Do(Foreign, nil, []store.Op{store.Deletion(path)}, func(_ store.Op, err error) {
		if err != nil && !errors.Is(err, store.ErrNoNode) {
			c.s.Retry(err, func() { c.Delete(path, done) })
			return
		}
		done()
	})
}
