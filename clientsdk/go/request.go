package lockbroker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// The API's limits on text, in bytes, and on names in a request.
const (
	maxName  = 512
	maxOwner = 256
	maxValue = 1024
	maxNames = 64
)

var errTTL = errors.New("ttl must be above zero")

// Option adjusts one request for a lock. Of two that set the same thing, the later wins.
type Option func(*request)

type request struct {
	message    pb.AcquireRequest
	ttl        durationpb.Duration
	onPosition func(position int)
	err        error

	holding        []*pb.HeldLock
	failOnDeadlock bool
	task           uint64
}

func (r *request) init(c *Client, options []Option) {
	r.message.Owner, r.message.Ttl, r.failOnDeadlock = c.owner, &r.ttl, c.failOnDeadlock
	WithTTL(c.ttl)(r)
	for _, option := range options {
		option(r)
	}
}

// prepare checks the request, and adds what ctx says of its caller.
func (r *request) prepare(ctx context.Context, c *Client) error {
	if err := r.check(); err != nil {
		return err
	}
	enclosing := scopeOf(ctx)
	if enclosing != nil && enclosing.lease.client == c {
		r.task = enclosing.lease.request.task
	} else {
		r.task = c.tasks.Add(1)
	}
	if c.ownerIsDefault && r.message.GetOwner() == c.owner {
		var digits [20]byte // saves an allocation
		r.message.Owner = c.owner + "/task-" + string(strconv.AppendUint(digits[:0], r.task, 10))
	}
	if enclosing != nil || r.holding != nil {
		r.message.Scope = r.scope(ctx, c, enclosing)
	}
	return nil
}

func (r *request) names() []string {
	if names := r.message.GetNames(); names != nil {
		return names
	}
	return []string{r.message.GetName()}
}

func (r *request) setNames(names []string) {
	if r.message.Names = slices.Clone(names); len(names) == 0 {
		r.err = errors.New("names is empty")
	}
}

// WithTTL sets how long the lock outlives a holder that has gone silent, which is also how long
// the holder can be without a broker. It does not limit the hold.
func WithTTL(ttl time.Duration) Option {
	return func(r *request) {
		r.ttl.Seconds, r.ttl.Nanos = int64(ttl/time.Second), int32(ttl%time.Second)
	}
}

// WithMinHold keeps the lock taken until this long after the grant, even if it is released sooner or
// its holder dies. A job that several hosts try at about the same time then runs once.
func WithMinHold(hold time.Duration) Option {
	return func(r *request) { r.message.MinHold = durationpb.New(hold) }
}

// WithMaxHold has the lock lost this long after the grant at the latest, so that a holder that hangs
// cannot keep it. Zero is no limit.
func WithMaxHold(hold time.Duration) Option {
	return func(r *request) { r.message.MaxHold = durationpb.New(hold) }
}

// WithWait limits the wait, after which the error is ErrBusy. Zero tries once. The broker keeps
// this time, so one that has gone silent adds some seconds. For a hard limit, use the context.
func WithWait(wait time.Duration) Option {
	return func(r *request) { r.message.Wait = durationpb.New(wait) }
}

// WithOwner sets the text that others see when they ask who holds the lock.
func WithOwner(owner string) Option { return func(r *request) { r.message.Owner = owner } }

// Unfair gives up first come, first served, for speed under contention.
func Unfair() Option { return func(r *request) { r.message.Policy = pb.Policy_POLICY_UNFAIR } }

// Shared asks to hold the lock together with other shared holders.
func Shared() Option { return func(r *request) { r.message.Mode = pb.Mode_MODE_SHARED } }

// WithPermits makes the name a semaphore with at most this many holders. All contenders must agree.
func WithPermits(permits uint32) Option {
	return func(r *request) {
		r.message.Permits = permits
		if permits == 0 {
			r.err = errors.New("permits must be above zero")
		}
	}
}

// OnPosition is told the waiter's place in the queue as it changes: 1 is next, and 0 is any place
// under Unfair. It runs on the waiting goroutine, and must not block.
func OnPosition(report func(position int)) Option { return func(r *request) { r.onPosition = report } }

// check refuses what gRPC would fail to carry, as that would look like an outage, and what an older
// broker would ignore. The rest of the rules are the broker's.
func (r *request) check() error {
	m := &r.message
	switch minHold, maxHold := m.GetMinHold().AsDuration(), m.GetMaxHold().AsDuration(); {
	case r.err != nil:
		return invalid(r.err)
	case r.ttl.AsDuration() <= 0:
		return invalid(errTTL)
	case m.GetWait().AsDuration() < 0:
		return invalid(errors.New("wait must not be negative"))
	case min(minHold, maxHold) < 0:
		return invalid(errors.New("a minimum or maximum hold must not be negative"))
	case maxHold > 0 && minHold > maxHold:
		return invalid(fmt.Errorf("the minimum hold of %v is above the maximum hold of %v", minHold, maxHold))
	case len(m.GetNames()) > maxNames:
		return invalid(fmt.Errorf("there are %d names, and the limit is %d", len(m.GetNames()), maxNames))
	}
	for _, name := range r.names() {
		if err := checkText("name", name, maxName); err != nil {
			return err
		}
	}
	for _, held := range r.holding {
		if err := checkText("the name of a held lock", held.GetName(), maxName); err != nil {
			return err
		}
	}
	if err := checkText("owner", m.GetOwner(), maxOwner); err != nil {
		return err
	}
	return checkText("value", m.GetCampaign().GetValue(), maxValue)
}

func checkText(field, text string, limit int) error {
	if len(text) > limit {
		return invalid(fmt.Errorf("%s has %d bytes, and the limit is %d", field, len(text), limit))
	}
	if !utf8.ValidString(text) {
		return invalid(fmt.Errorf("%s is not UTF-8", field))
	}
	return nil
}
