package lockbroker

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/grpc/metadata"

	"github.com/lockbroker/lockbroker/clientsdk/go/address"
	"github.com/lockbroker/lockbroker/clientsdk/go/protocol"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// A hold that lasts this long gets a goroutine to read its stream. A shorter one needs none, as
// the caller reads while it acquires and while it releases.
const readAfter = 10 * time.Millisecond

// driver is the part of a Lease that connects its state machine to gRPC and the clock. Its
// methods need the lease's mutex, and read the clock only under it, so time never goes back.
type driver struct {
	values   context.Context // the caller's, if tracing or metadata may need them; it never ends
	trace    traceContext
	key      address.Key
	stream   *stream // nil between streams
	reading  bool    // some goroutine is in drive's loop
	timer    *time.Timer
	timerAt  protocol.Time
	readAt   protocol.Time
	position int // not yet reported; -1 if none
	failures failures
}

func (c *Client) newLease(options []Option) *Lease {
	l := &Lease{client: c}
	l.changed.L = &l.mu
	l.timerAt, l.readAt, l.position = protocol.Never, protocol.Never, -1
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
	l.drive(func() bool { return l.granted || l.done || l.position >= 0 })
	switch {
	case l.granted:
		l.readAt = now() + readAfter
		l.setTimer()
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

// drive does the blocking work, which is opening streams and reading them, until a condition
// holds. If another goroutine is doing that, it waits.
func (l *Lease) drive(until func() bool) {
	for l.reading && !until() {
		l.changed.Wait()
	}
	if until() {
		return
	}
	l.reading = true
	for !until() {
		switch s := l.stream; {
		case s == nil:
			l.changed.Wait()
		case s.rpc == nil:
			l.connect(s)
		default:
			l.receive(s)
		}
	}
	l.reading = false
	l.changed.Broadcast()
}

func (l *Lease) readInBackground() {
	l.readAt = protocol.Never
	if !l.reading && !l.done {
		go func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.drive(l.isDone)
		}()
	}
}

func (l *Lease) connect(s *stream) {
	l.mu.Unlock()
	rpc, err := s.connect()
	l.mu.Lock()
	if err != nil {
		l.onEnd(s, err)
	} else if l.stream == s {
		s.start(rpc)
	}
}

func (l *Lease) receive(s *stream) {
	l.mu.Unlock()
	message, err := s.rpc.Recv()
	if message.GetReleased() != nil {
		// The status follows. Closing before it would reset the stream, and trace as cancelled.
		_, _ = s.rpc.Recv()
	}
	l.mu.Lock()
	if err != nil {
		l.onEnd(s, err)
		return
	}
	if l.stream != s {
		return
	}
	s.noteMessage(message)
	if l.shortening && message.GetRenewed() != nil {
		l.shortening = false
		l.changed.Broadcast()
	}
	l.apply(l.machine.Receive(now(), s.number, message))
}

func (l *Lease) onEnd(s *stream, err error) {
	if l.stream != s {
		return
	}
	s.err = fromStatus(err)
	s.endpoint.noteEnd(s.err)
	l.apply(l.machine.Ended(now(), s.number, s.err.Reason, s.err.RetryAfter))
}

func (l *Lease) onTimer() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.timerAt = protocol.Never
	at := now()
	if at >= l.readAt {
		l.readInBackground()
	}
	l.apply(l.machine.Wake(at))
}

// setTimer only ever brings the timer forward: one that fires early just sets itself again.
func (l *Lease) setTimer() {
	at := min(l.machine.WakeAt(), l.readAt)
	if at >= l.timerAt || l.done {
		return
	}
	l.timerAt = at
	if l.timer == nil {
		l.timer = time.AfterFunc(at-now(), l.onTimer)
	} else {
		l.timer.Reset(at - now())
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
			l.stream = newStream(l.values, l.trace, brokers.pick(l.key, l.failures.latest(action.Tried)), action)
		case protocol.Send:
			l.stream.send(action.Message)
		case protocol.Close:
			closed, l.stream = l.stream, nil
			closed.close(action.Silent)
			l.noteFailure(closed, &actions[len(actions)-1])
		case protocol.Queued:
			if l.request.onPosition != nil {
				l.position = int(action.Position)
			}
		case protocol.Granted:
			l.granted, l.failures = true, nil
		case protocol.Extended:
			l.failures = nil
			if l.extended != nil {
				close(l.extended)
				l.extended = nil
			}
		case protocol.Downgraded:
			l.downgraded = true
		case protocol.Lost:
			if err := l.lostError(action.Reason); l.end(err) {
				l.client.warn(&l.client.topics.lost, "a lock was lost", l.Name(), err)
			}
		case protocol.Overdue:
			l.overdue = true
			l.result = l.unavailable(pb.Reason_REASON_UNSPECIFIED)
		case protocol.Done:
			l.finish(action, closed)
		}
	}
	if len(actions) > 0 {
		l.changed.Broadcast()
	}
	l.setTimer()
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
	if l.timer != nil {
		l.timer.Stop()
	}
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
