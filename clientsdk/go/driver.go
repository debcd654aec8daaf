package lockbroker

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"fmt"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc/metadata"

	"github.com/lockbroker/lockbroker/clientsdk/go/protocol"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// A hold that lasts this long gets a goroutine to read its stream. A shorter one needs none, as
// the caller reads while it acquires and while it releases.
const readAfter = 10 * time.Millisecond

var epoch = time.Now()

func now() protocol.Time { return time.Since(epoch) }

// driver is the part of a Lease that connects its state machine to gRPC and the clock. Its
// methods need the lease's mutex, and read the clock only under it, so time never goes back.
type driver struct {
	values   context.Context // the caller's, if tracing or metadata may need them; it never ends
	stream   *stream         // nil between streams
	reading  bool            // some goroutine is in drive's loop
	timer    *time.Timer
	timerAt  protocol.Time
	readAt   protocol.Time
	position int // not yet reported; -1 if none
	failures failures
	address  int
}

func (c *Client) newLease(options []Option) *Lease {
	l := &Lease{client: c}
	l.changed.L = &l.mu
	l.timerAt, l.readAt, l.position = protocol.Never, protocol.Never, -1
	l.request.message.Owner = c.owner
	l.request.message.Ttl = &l.request.ttl
	WithTTL(c.ttl)(&l.request)
	for _, option := range options {
		option(&l.request)
	}
	return l
}

func newLeaseID() []byte {
	id := make([]byte, 16)
	_, _ = cryptorand.Read(id) // It never fails.
	return id
}

func (l *Lease) acquire(ctx context.Context) (*Lease, error) {
	if err := l.request.check(); err != nil {
		return nil, err
	}
	if err := l.client.brokers.await(ctx); err != nil {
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
	endpoints, first := l.client.brokers.list()
	if _, hasMetadata := metadata.FromOutgoingContext(ctx); hasMetadata || l.client.intercepted {
		l.values = context.WithoutCancel(ctx)
	}
	l.machine = protocol.New(protocol.Config{
		Request: &l.request.message, Addresses: len(endpoints),
		NewLeaseID: newLeaseID, Random: rand.Float64,
	})
	l.address = first
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.client.add(l) {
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
	if s.number > 1 && (message.GetGranted() != nil || message.GetQueued() != nil) {
		l.client.brokers.prefer(s.endpoint)
	}
	if message.GetMove() != nil || message.GetLost() != nil {
		s.err = errDropped
	}
	l.apply(l.machine.Receive(now(), s.number, message))
}

func (l *Lease) onEnd(s *stream, err error) {
	if l.stream != s {
		return
	}
	s.err = fromStatus(err)
	if s.number > 1 && s.err.Reason == pb.Reason_REASON_BUSY {
		l.client.brokers.prefer(s.endpoint)
	}
	l.apply(l.machine.Ended(now(), s.number, s.err.Reason, 0))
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
			endpoints, _ := l.client.brokers.list()
			l.machine.SetAddresses(len(endpoints))
			if action.Message.GetResume() != nil {
				l.address++
			}
			l.stream = newStream(l.values, endpoints[l.address%len(endpoints)], action)
		case protocol.Send:
			l.stream.send(action.Message)
		case protocol.Close:
			closed, l.stream = l.stream, nil
			closed.close(action.Silent)
			// The last action has an outcome if it is Done.
			if outcome := actions[len(actions)-1].Outcome; outcome == 0 || outcome == protocol.Unavailable {
				l.failures.add(closed.endpoint.String(), cmp.Or(closed.err, errSilent))
				l.client.brokers.refresh()
			}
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
			l.end(l.lostError(action.Reason))
		case protocol.Done:
			l.finish(action, closed)
		}
	}
	if len(actions) > 0 {
		l.changed.Broadcast()
	}
	l.setTimer()
}

func (l *Lease) finish(done *protocol.Action, last *stream) {
	switch done.Outcome {
	case protocol.Released:
	case protocol.Refused:
		l.result = last.err
	case protocol.LeaseLost:
		l.result = l.lostError(done.Reason)
	case protocol.Unavailable:
		err := l.failures.unavailable()
		err.Reason = cmp.Or(done.Reason, err.Reason)
		l.result = err
	}
	l.done = true
	l.end(l.result)
	if l.timer != nil {
		l.timer.Stop()
	}
	l.client.remove(l)
}

func (l *Lease) lostError(reason Reason) *Error {
	err := lostError(l.Name(), reason)
	if len(l.failures) > 0 {
		err.Message += fmt.Sprintf(" (%s)", l.failures.unavailable().Message)
	}
	return err
}
