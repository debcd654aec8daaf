package zkstore

import (
	"context"
	"fmt"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/lockbroker/lockbroker/lockengine/store"
)

const (
	// surveyLife is how long a survey serves new sessions.
	surveyLife = time.Minute
	// smallestMaxRequest leaves room for the root's first Multi, and for a session of some fifty locks.
	smallestMaxRequest = 16<<10 - 1
	// pingOverhead is the xid, the opcode and the length of the padding, which a server ignores.
	pingOverhead = 12
)

// survey is what a session must know before it starts, and no server tells. It is found out on
// sessions of its own, as a server answers a request that is too large by hanging up.
type survey struct {
	madeAt     time.Time
	maxRequest int
	// minTimeout is zero unless there are observers.
	minTimeout time.Duration
	// closedACL is for what is made in Config.Private.
	closedACL []zk.ACL
	// sample is how the server greeted a session like a broker's.
	sample greeting
}

func (found *survey) handshake(g greeting) store.Handshake {
	return store.Handshake{
		SessionID: g.sessionID, Timeout: g.timeout, Observers: g.observers, MaxRequest: found.maxRequest, MinTimeout: found.minTimeout,
	}
}

func (z *Store) survey(ctx context.Context, to target) (*survey, error) {
	if last := z.lastSurvey.Load(); last != nil && time.Since(last.madeAt) < surveyLife {
		return last, nil
	}
	c := &z.config
	found, err := c.measure(ctx, to)
	if err == nil && c.hasCredentials() {
		_, err = c.visit(ctx, to, c.SessionTimeout, func(w *wire) (err error) {
			found.closedACL, err = c.findClosedACL(w)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	z.lastSurvey.Store(found)
	return found, nil
}

// measure finds the request limit to within half. It tries the default, and if that fails, works its
// way up on a second connection. So one break for another reason does not lower the result.
func (c *Config) measure(ctx context.Context, to target) (*survey, error) {
	found := &survey{madeAt: time.Now(), closedACL: openACL}
	climb := func(from int) (greeting, error) {
		return c.visit(ctx, to, c.SessionTimeout, func(w *wire) error {
			for size := from; size <= store.DefaultMaxRequest; size = 2*size + 1 {
				if _, err := w.call(opPing, make([]byte, size-pingOverhead)); isHangUp(err) {
					break
				} else if err != nil {
					return err
				}
				found.maxRequest = size
			}
			return nil
		})
	}
	g, err := climb(store.DefaultMaxRequest)
	if found.sample = g; err == nil && found.maxRequest == 0 {
		_, err = climb(smallestMaxRequest)
	}
	switch {
	case err != nil:
		return nil, err
	case found.maxRequest == 0:
		return nil, rejection{fmt.Errorf("it hangs up on a request of %d bytes: raise its jute.maxbuffer", smallestMaxRequest)}
	case g.observers:
		// So short a session may be over before it has authenticated, which does not matter.
		if g, err = c.visit(ctx, to, time.Millisecond, func(*wire) error { return nil }); g.timeout == 0 {
			return nil, err
		}
		found.minTimeout = g.timeout
	}
	return found, nil
}

// visit opens a session, uses it, and closes it.
func (c *Config) visit(ctx context.Context, to target, timeout time.Duration, use func(*wire) error) (greeting, error) {
	a, err := c.connect(ctx, to)
	if err != nil {
		return greeting{}, err
	}
	defer a.raw.Close()
	defer context.AfterFunc(ctx, func() { _ = a.raw.Close() })()
	// A version, the last zxid seen, the timeout, and a new session's id and password.
	if err := a.send(int32(0), int64(0), int32(timeout.Milliseconds()), int64(0), make([]byte, 16)); err != nil {
		return greeting{}, explain(err)
	}
	g, err := a.greet()
	if err != nil {
		return g, err
	}
	if err = use(a.wire); !isFailure(err) {
		_, _ = a.call(opClose) // or else it expires
	}
	return g, explain(err)
}
