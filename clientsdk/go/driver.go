package lockbroker

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"google.golang.org/grpc/metadata"

	"github.com/lockbroker/lockbroker/clientsdk/go/address"
	"github.com/lockbroker/lockbroker/clientsdk/go/protocol"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// driver is the part of a Lease that connects its state machine to gRPC and the clock. Its
// methods need the lease's mutex, and read the clock only under it, so time never goes back.
type driver struct {
	values context.Context // the caller's, if tracing or metadata may need them; it never ends
	trace  traceContext
	key    address.Key
	stream *stream // nil between streams
	// wakeAt is when the schedule is to wake it, or earlier.
	wakeAt   protocol.Time
	slot     slot
	position int // not yet reported; -1 if none
	failures failures
}

func (c *Client) newLease(options []Option) *Lease {
	l := &Lease{client: c}
	l.changed.L = &l.mu
	l.wakeAt, l.position = protocol.Never, -1
	l.request.init(c, options)
	return l
}

func newLeaseID() []byte {
	id := make([]byte, 16)
	_, _ = cryptorand.Read(id) // It never fails.
	return id
}

func (l *Lease) acquire(ctx context.Context) (*Lease, error) {
	if err := l.request.prepare(ctx, l.client); err != nil {
		return nil, err
	}
	if err := l.client.brokers.await(ctx, l.client.life); err != nil {
		return nil, err
	}
	if !l.start(ctx) {
		return nil, ErrClosed
	}
	if ctx.Done() != nil {
		defer context.AfterFunc(ctx, func() { l.withdraw(ctx.Err()) })()
	}
	for {
		position, err := l.awaitGrant()
		switch {
		case err != nil:
			return nil, err
		case position < 0:
			return l, nil
		}
		l.reportPosition(position)
	}
}

func (l *Lease) start(ctx context.Context) bool {
	brokers, request := l.client.brokers, &l.request.message
	l.key, l.trace = address.KeyOf(slices.Min(l.request.names())), l.client.traceOf(ctx)
	if _, hasMetadata := metadata.FromOutgoingContext(ctx); hasMetadata || l.client.intercepted {
		l.values = context.WithoutCancel(ctx)
	}
	l.machine = protocol.New(protocol.Config{
		Request: request, Addresses: len(brokers.list()), Reached: brokers.reached.Load(),
		NewLeaseID: newLeaseID, Random: rand.Float64,
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.client.leases.add(l) {
		return false
	}
	l.apply(l.machine.Start(now()))
	return true
}

// awaitGrant returns a new position, or -1 for the grant.
func (l *Lease) awaitGrant() (position int, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for !l.granted && !l.done && l.position < 0 {
		l.changed.Wait()
	}
	switch {
	case l.granted:
		return -1, nil
	case l.done:
		return 0, l.ended
	}
	position, l.position = l.position, -1
	return position, nil
}

// reportPosition leaves the queue if the callback panics, as nobody could release the lock.
func (l *Lease) reportPosition(position int) {
	returned := false
	defer func() {
		if !returned {
			_ = l.Release()
		}
	}()
	l.request.onPosition(position)
	returned = true
}

// withdraw cancels the wait, unless the caller is getting the lock.
func (l *Lease) withdraw(why error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.granted {
		l.release(why)
	}
}

// receive takes a stream's next message, or with an error its end.
func (l *Lease) receive(s *stream, message *pb.AcquireResponse, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.stream != s:
	case err != nil:
		s.err = fromStatus(err)
		s.endpoint.noteEnd(s.err)
		l.apply(l.machine.Ended(now(), s.number, s.err.Reason, s.err.RetryAfter))
	default:
		s.noteMessage(message)
		if l.shortening && message.GetRenewed() != nil {
			l.shortening = false
			l.changed.Broadcast()
		}
		l.apply(l.machine.Receive(now(), s.number, message))
	}
}

func (l *Lease) wake() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.wakeAt = protocol.Never; l.stream != nil && l.stream.channel != nil {
		l.machine.Progressed(l.stream.channel.activity())
	}
	if l.client.brokers.reached.Load() {
		l.machine.SetReached()
	}
	l.apply(l.machine.Wake(now()))
}

// plan only ever brings the wake-up forward: one that comes early just plans the next.
func (l *Lease) plan() {
	if at := l.machine.WakeAt(); at < l.wakeAt && !l.done {
		l.wakeAt = at
		l.client.leases.wakeAt(l, at)
	}
}

// apply carries out the machine's actions. None of them blocks.
func (l *Lease) apply(actions []protocol.Action) {
	var closed *stream
	for i := range actions {
		switch action := &actions[i]; action.Kind {
		case protocol.Open:
			brokers := l.client.brokers
			l.machine.SetAddresses(len(brokers.list()))
			l.stream = l.newStream(brokers.pick(l.key, l.failures.latest(action.Tried)), action)
		case protocol.Send:
			l.stream.send(action.Message)
		case protocol.Close:
			closed, l.stream = l.stream, nil
			closed.close(action.Silent)
			l.noteFailure(closed, &actions[len(actions)-1])
		case protocol.Queued:
			if l.request.onPosition != nil {
				l.position = int(action.Position)
				l.changed.Broadcast()
			}
		case protocol.Granted:
			l.granted, l.failures = true, nil
			l.changed.Broadcast()
		case protocol.Extended:
			l.failures = nil
			if l.extended != nil {
				close(l.extended)
				l.extended = nil
			}
		case protocol.Downgraded:
			l.downgraded = true
			l.changed.Broadcast()
		case protocol.Lost:
			if err := l.lostError(action.Reason); l.end(err) {
				l.client.warn(&l.client.topics.lost, "a lock was lost", l.Name(), err)
			}
		case protocol.Overdue:
			l.overdue = true
			l.result = l.unavailable(pb.Reason_REASON_UNSPECIFIED)
			l.changed.Broadcast()
		case protocol.Done:
			l.finish(action, closed)
		}
	}
	l.plan()
}

// noteFailure keeps why a stream was closed, unless the lease has ended with a broker's answer.
func (l *Lease) noteFailure(closed *stream, last *protocol.Action) {
	if last.Kind == protocol.Done && last.Outcome != protocol.Unavailable && last.Reason != pb.Reason_REASON_LIMIT_EXCEEDED {
		return
	}
	err := cmp.Or(closed.err, errSilent)
	l.failures.add(closed.endpoint, err)
	l.client.brokers.refresh(afterFailure)
	if last.Kind == protocol.Close && !errors.Is(l.ended, ErrLost) { // It pauses, as no broker is left to try.
		l.client.warn(&l.client.topics.retrying, "a request has failed, and will be tried again", l.Name(), err)
	}
}

func (l *Lease) finish(done *protocol.Action, last *stream) {
	switch done.Outcome {
	case protocol.Released:
		l.result = nil
	case protocol.Refused:
		l.result = l.refusal(done.Reason, last)
	case protocol.LeaseLost:
		l.result = l.lostError(done.Reason)
	case protocol.Unavailable:
		l.result = l.unavailable(done.Reason)
	}
	l.done = true
	l.end(l.result)
	l.changed.Broadcast()
	l.client.leases.remove(l)
}

func (l *Lease) refusal(reason Reason, last *stream) *Error {
	switch {
	case l.machine.HoldsIgnored():
		return errHoldsIgnored
	case last.err != nil && last.err.Reason == reason:
		return last.err
	default: // The round has ended elsewhere than at the overloaded broker.
		return cmp.Or(l.failures.overloaded(), errOverloaded)
	}
}

func (l *Lease) unavailable(reason Reason) *Error {
	err := l.failures.unavailable()
	if err.Reason = cmp.Or(reason, err.Reason); l.granted {
		l.client.warn(&l.client.topics.unconfirmed, "a release was not confirmed, so the lock frees by itself", l.Name(), err)
	}
	return err
}

func (l *Lease) lostError(reason Reason) *Error {
	if reason == pb.Reason_REASON_LEASE_EXPIRED && l.machine.AtMaximum() {
		why := fmt.Sprintf("%q: it has reached its maximum hold of %v", l.Name(), l.request.message.GetMaxHold().AsDuration())
		return &Error{Kind: ErrLost, Reason: reason, Message: why}
	}
	err := lostError(l.Name(), reason)
	if len(l.failures) > 0 {
		err.Message += fmt.Sprintf(" (%s)", l.failures.unavailable().Message)
	}
	return err
}
