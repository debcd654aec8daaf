// Package inspect answers questions about locks: who holds and awaits a name, which names are in use,
// and whether a token is current. It also revokes. It knows nothing of the insides of requests.
package inspect

import (
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/commit"
	"github.com/lockbroker/lockbroker/lockengine/internal/durable"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/root"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// readPatience bounds a call that only reads.
const readPatience = 10 * time.Second

// Holder is one of this session's requests that holds a name.
type Holder interface {
	Token() int64
	// Confirm asks ZooKeeper whether its znode still exists. To revoke, it marks the znode as it does.
	Confirm(revoke bool, done func(exists bool))
}

// Config is what an Inspector needs from the rest of its broker.
type Config struct {
	Secrets layout.Secrets
	// Holders returns the session's holder of a name with a token, or all if that is 0.
	Holders func(name string, token int64) []Holder
	// Keeper has the durable leases.
	Keeper *durable.Keeper
	// Revoked hears of a question that may have revoked a durable lease which this broker renews.
	Revoked func(name string, token int64)
	// Waits answers a question about one of the broker's waits.
	Waits func(layout.Question) bool
	// Sibling returns the inspector of another of this broker's sessions, or nil.
	Sibling func(session int64) *Inspector
}

// Inspector asks and answers through one session.
type Inspector struct {
	s         *session.Session
	committer *commit.Committer
	root      *root.Root
	config    Config
	bell      session.Watch
	// answering has the question znodes that were there at the last look.
	answering map[string]bool
	listings  map[session.Class]*shared[*listing]
	states    *shared[answer]
}

// New returns an inspector that answers other sessions once it has been told to Listen.
func New(s *session.Session, c *commit.Committer, r *root.Root, config Config) *Inspector {
	return &Inspector{
		s: s, committer: c, root: r, config: config, states: newShared[answer](s),
		listings: map[session.Class]*shared[*listing]{session.Locks: newShared[*listing](s), session.Queries: newShared[*listing](s)},
	}
}

// call is a query that is answered exactly once. Its reads stop when it has been.
type call[T any] struct {
	*Inspector
	reader session.Reader
	done   func(T, *fault.Error)
	limit  loop.Alarm
	// cleanUps run when it has been answered.
	cleanUps []func()
}

// query runs a call whose reads see everything that was committed before it began.
func query[T any](in *Inspector, patience time.Duration, late *fault.Error, done func(T, *fault.Error), run func(*call[T])) {
	c := &call[T]{Inspector: in, done: done}
	c.reader = in.s.For(session.Queries).While(func() bool { return !c.over() })
	c.limit.Set(in.s, patience, func() { c.fail(late) })
	in.committer.Barrier(func() { run(c) })
}

func (c *call[T]) over() bool { return c.done == nil }

func (c *call[T]) finish(result T, err *fault.Error) {
	if done := c.done; done != nil {
		c.done = nil
		c.limit.Stop()
		loop.Post(c.s, &c.cleanUps)
		done(result, err)
	}
}

// fail ends the call if err is not nil, and reports whether it is over.
func (c *call[T]) fail(err *fault.Error) bool {
	if err != nil {
		c.finish(*new(T), err)
	}
	return c.over()
}
