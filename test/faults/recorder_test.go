package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/faults/history"
)

// What a recorder counts, besides each kind of grant, loss and fault.
const (
	grants          = "grants"
	losses          = "losses"
	holderResumes   = "resumes of holders"
	waiterResumes   = "resumes of waiters"
	durableStreams  = "grants and resumes of streams that need no session"
	downgrades      = "downgrades"
	busyRequests    = "requests busy"
	cancelled       = "requests cancelled"
	unavailable     = "requests unavailable"
	unconfirmed     = "releases unconfirmed"
	checksCurrent   = "checks answered current"
	checksStale     = "checks answered stale"
	revocations     = "revokes of a holder"
	orderedWaits    = "waits checked for order"
	questionsFailed = "checks and revokes unavailable"
)

// recorder collects a run's history, on one clock.
type recorder struct {
	t     *testing.T
	start time.Time
	// harmless says that no fault of this run excuses a lost lease, or a waiter's losing its place.
	harmless bool

	mu      sync.Mutex
	history history.History
	counts  map[string]int
	// latest has the latest grant of each name.
	latest map[string]history.Hold
}

func newRecorder(t *testing.T) *recorder {
	return &recorder{t: t, start: time.Now(), counts: map[string]int{}, latest: map[string]history.Hold{}}
}

func (r *recorder) now() history.Time { return time.Since(r.start) }

func (r *recorder) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *recorder) count(what string) { r.update(func() { r.counts[what]++ }) }

func (r *recorder) total(what string) (n int) {
	r.update(func() { n = r.counts[what] })
	return n
}

// recentGrants has one for each name, which may still hold.
func (r *recorder) recentGrants() (holds []history.Hold) {
	r.update(func() { holds = slices.Collect(maps.Values(r.latest)) })
	return holds
}

// request is what a client asks for.
type request struct {
	kind                     string
	names                    []string
	unfair, shared, campaign bool
	permits                  int
	wait                     *time.Duration
	options                  []lockbroker.Option
	// onQueued, if set, is called whenever the broker tells the request its place.
	onQueued func()
}

func (q request) send(ctx context.Context, client *lockbroker.Client, options ...lockbroker.Option) (*lockbroker.Lease, error) {
	options = append(options, q.options...)
	if q.wait != nil {
		options = append(options, lockbroker.WithWait(*q.wait))
	}
	switch {
	case q.unfair:
		options = append(options, lockbroker.Unfair())
	case q.shared:
		options = append(options, lockbroker.Shared())
	case q.permits > 0:
		options = append(options, lockbroker.WithPermits(uint32(q.permits)))
	case q.campaign:
		return client.Campaign(ctx, q.names[0], "candidate", options...)
	}
	if len(q.names) > 1 {
		return client.AcquireAll(ctx, q.names, options...)
	}
	return client.Acquire(ctx, q.names[0], options...)
}

// recordedClient is an SDK client that does one thing at a time, and writes down what it sees.
type recordedClient struct {
	*recorder
	id      int
	sdk     *lockbroker.Client
	streams atomic.Int64
}

func (r *recorder) newClient(id int, options lockbroker.Options) *recordedClient {
	c := &recordedClient{recorder: r, id: id}
	options.DialOptions = append(options.DialOptions, spy{
		opened:  func() { c.streams.Add(1) },
		durable: func() { r.count(durableStreams) },
		resumed: func(holder bool) {
			if holder {
				r.count(holderResumes)
			} else {
				r.count(waiterResumes)
			}
		},
	}.option())
	c.sdk = newClientWith(r.t, options)
	return c
}

// recordedLease is a lease whose hold goes into the history when it is released.
type recordedLease struct {
	*lockbroker.Lease
	client *recordedClient
	names  []string
	hold   history.Hold
}

// acquire returns nil if the lock was not granted.
func (c *recordedClient) acquire(ctx context.Context, q request) *recordedLease {
	hold := history.Hold{
		Client: c.id, Unfair: q.unfair, Shared: q.shared, Permits: q.permits, Asked: c.now(),
		Queued: history.Never, Downgrading: history.Never, Downgraded: history.Never, Released: history.Never,
	}
	var queuedOn int64
	// On a new stream, a waiter whose place is gone joins the back of the queue unannounced. No fault
	// is needed for that: its wait may run out on the broker that it is leaving.
	forgetDoubtfulPlace := func() {
		stream, waitRanOut := c.streams.Load(), q.wait != nil && c.now()-hold.Asked >= *q.wait
		if stream != queuedOn && (!c.harmless || waitRanOut) {
			hold.Queued, queuedOn = history.Never, stream
		}
	}
	lease, err := q.send(ctx, c.sdk, lockbroker.OnPosition(func(int) {
		forgetDoubtfulPlace()
		hold.Queued = min(hold.Queued, c.now())
		if q.onQueued != nil {
			q.onQueued()
		}
	}))
	hold.Granted = c.now()
	if err != nil {
		c.countRefusal(q, err)
		return nil
	}
	if forgetDoubtfulPlace(); hold.Queued != history.Never && !q.unfair {
		c.count(orderedWaits)
	}
	l := &recordedLease{Lease: lease, client: c, names: q.names, hold: hold}
	c.count(grants)
	c.count(grants + ": " + q.kind)
	c.granted(l.holds())
	return l
}

func (r *recorder) granted(holds []history.Hold) {
	for _, hold := range holds {
		r.update(func() { r.latest[hold.Name] = hold })
	}
}

func (c *recordedClient) countRefusal(q request, err error) {
	switch {
	case errors.Is(err, lockbroker.ErrBusy):
		c.count(busyRequests)
	case errors.Is(err, lockbroker.ErrUnavailable):
		c.count(unavailable)
	case errors.Is(err, lockbroker.ErrLost): // revoked before the SDK handed it over
		c.countLoss(err)
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		c.count(cancelled)
	default:
		c.t.Errorf("at %v, a %s request for %q: %v", c.now(), q.kind, q.names, err)
	}
}

func (c *recordedClient) countLoss(err error) {
	reason := reasonOf(err)
	c.count(losses)
	c.count(fmt.Sprint(losses, ": ", reason))
	if c.harmless || reason == pb.Reason_REASON_INVALID_REQUEST || reason == pb.Reason_REASON_INTERNAL || reason == pb.Reason_REASON_KIND_MISMATCH {
		c.t.Errorf("at %v, a loss that no fault explains: %v", c.now(), err)
	}
}

func (l *recordedLease) holds() []history.Hold { return holdsOf(l.hold, l.names, l.Tokens()) }

func holdsOf(hold history.Hold, names []string, tokens []int64) (holds []history.Hold) {
	for i, token := range tokens {
		hold.Name, hold.Token = names[i], token
		holds = append(holds, hold)
	}
	return holds
}

func (l *recordedLease) downgrade(ctx context.Context) {
	l.hold.Downgrading = l.client.now()
	switch err := l.Downgrade(ctx); {
	case err == nil:
		l.hold.Downgraded = l.client.now()
		l.client.count(downgrades)
	case !errors.Is(err, lockbroker.ErrLost) && ctx.Err() == nil:
		l.client.t.Errorf("downgrading %q: %v", l.names, err)
	}
}

// release takes the client to have believed in its lock until now or its deadline, even if it has
// heard of a loss: that is how long the promise binds the brokers.
func (l *recordedLease) release() {
	c := l.client
	l.hold.Until = min(c.now(), l.Deadline().Sub(c.start))
	switch err := l.Release(); {
	case err == nil:
		l.hold.Released = c.now()
	case errors.Is(err, lockbroker.ErrLost):
		l.hold.Lost = true
		c.countLoss(fmt.Errorf("%v: %w", l.hold, err))
	case errors.Is(err, lockbroker.ErrUnavailable):
		c.count(unconfirmed)
	default:
		c.t.Errorf("releasing %q: %v", l.names, err)
	}
	c.update(func() { c.history.Holds = append(c.history.Holds, l.holds()...) })
}

// ask checks or revokes the token of an earlier grant.
func (c *recordedClient) ask(ctx context.Context, about history.Hold, revoke bool) {
	q := history.Question{Client: c.id, Name: about.Name, Token: about.Token, Revoke: revoke, Asked: c.now()}
	var err error
	if revoke {
		var tokens []int64
		tokens, err = c.sdk.Revoke(ctx, q.Name, q.Token)
		if q.Yes = len(tokens) > 0; q.Yes && !slices.Equal(tokens, []int64{q.Token}) {
			c.t.Errorf("revoking %d of %q revoked %d", q.Token, q.Name, tokens)
		}
	} else {
		q.Yes, err = c.sdk.Check(ctx, q.Name, q.Token)
	}
	switch q.Answered = c.now(); {
	case err != nil:
		q.Answered = history.Never
		c.count(questionsFailed)
		if !errors.Is(err, lockbroker.ErrUnavailable) && ctx.Err() == nil {
			c.t.Errorf("asking about %q: %v", q.Name, err)
		}
	case revoke && q.Yes:
		c.count(revocations)
	case q.Yes:
		c.count(checksCurrent)
	case !revoke:
		c.count(checksStale)
	}
	c.update(func() { c.history.Questions = append(c.history.Questions, q) })
}
