package lockbroker

import (
	"errors"
	"fmt"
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
}

// WithTTL sets how long the lock outlives a holder that has gone silent, which is also how long
// the holder can be without a broker. It does not limit the hold.
func WithTTL(ttl time.Duration) Option {
	return func(r *request) {
		r.ttl.Seconds, r.ttl.Nanos = int64(ttl/time.Second), int32(ttl%time.Second)
	}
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

// check refuses what gRPC would fail to carry, as that would look like an outage. The rest of the
// rules are the broker's.
func (r *request) check() error {
	m := &r.message
	switch {
	case r.err != nil:
		return invalid(r.err)
	case r.ttl.AsDuration() <= 0:
		return invalid(errTTL)
	case m.GetWait().AsDuration() < 0:
		return invalid(errors.New("wait must not be negative"))
	case len(m.GetNames()) > maxNames:
		return invalid(fmt.Errorf("there are %d names, and the limit is %d", len(m.GetNames()), maxNames))
	}
	for _, name := range m.GetNames() {
		if err := checkText("name", name, maxName); err != nil {
			return err
		}
	}
	if err := checkText("name", m.GetName(), maxName); err != nil {
		return err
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
