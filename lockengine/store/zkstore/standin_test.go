package zkstore

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/store"
	"github.com/lockbroker/lockbroker/lockengine/store/storetest"
	"github.com/lockbroker/lockbroker/lockengine/store/zkstore/sasl"
)

// standIn is a server for what no real one does on demand. It gives each handshake a new session.
type standIn struct {
	addr     string
	sessions atomic.Int64
}

// startStandIn has answer take Multis and SASL tokens. All else succeeds.
func startStandIn(t *testing.T, answer func(reply func(c code, body ...any), w *wire)) *standIn {
	s := &standIn{}
	s.addr = listen(t, func(conn net.Conn) {
		w := newWire(conn, conn, time.Minute)
		_, err := w.receive(maxGreetingBytes)
		_ = w.send(int32(0), int32(4000), s.sessions.Add(1), make([]byte, 16))
		for err == nil {
			var request record
			request, err = w.receive(store.DefaultMaxRequest)
			xid, op := number[int32](&request), number[int32](&request)
			reply := func(c code, body ...any) { _ = w.send(append([]any{xid, int64(1), c}, body...)...) }
			if op == opMulti || op == opSASL {
				answer(reply, w)
			} else {
				reply(0)
			}
		}
	})
	return s
}

var emptyMulti = []any{int32(-1), true, int32(-1)}

func TestUnansweredWriteDropsATalkativeConnection(t *testing.T) {
	t.Parallel()
	server := startStandIn(t, func(_ func(code, ...any), w *wire) {
		for w.send(int32(-2), int64(0), int32(0)) == nil { // the reply to a ping
			time.Sleep(10 * time.Millisecond)
		}
	})
	c := storetest.Connect(t, newStore(t, Config{}, server.addr))
	if _, err := c.Multi(storetest.Create("/a")); !errors.Is(err, store.ErrDisconnected) {
		t.Fatalf("got %v", err)
	}
	// The reconnect gets another session, which must not pass for the first.
	c.Expect(storetest.Disconnected, storetest.Expired)
}

func TestThrottledCallIsRepeatedButNotForEver(t *testing.T) {
	t.Parallel()
	var left atomic.Int32
	server := startStandIn(t, func(reply func(code, ...any), _ *wire) {
		if left.Add(-1) >= 0 {
			reply(codeThrottled)
		} else {
			reply(0, emptyMulti...)
		}
	})
	c := storetest.Connect(t, newStore(t, Config{}, server.addr))
	left.Store(3)
	c.Commit()
	c.ExpectNothing()
	left.Store(1000)
	if _, err := c.Multi(); !errors.Is(err, store.ErrDisconnected) || left.Load() < 950 {
		t.Fatalf("got %v, after %d tries", err, 1000-left.Load())
	}
}

// The codes are those of KeeperException.Code in ZooKeeper 3.9.
func TestEveryCodeHasAMeaningAndARemedy(t *testing.T) {
	t.Parallel()
	codes := []code{-1, -2, -3, -4, -5, -6, -7, -8, -12, -13, -14, -100, -101, -102, -103, -108}
	codes = append(codes, -110, -111, -112, -113, -114, -115, -118, -119, -120, -121, -122, -123, -124, -125, -127)
	for _, sent := range codes {
		server := startStandIn(t, func(reply func(code, ...any), _ *wire) { reply(sent) })
		c := storetest.Connect(t, newStore(t, Config{}, server.addr))
		var err error
		c.Loop.Do(func() {
			c.Session.Multi(nil, func(_ []store.Result, failure error) {
				err = failure
				c.Note("answered")
			})
		})
		if c.Next() == storetest.Disconnected {
			err = c.Cause()
		}
		m := meanings[sent]
		if m.is == nil && (m.remedy == "" || !strings.HasSuffix(err.Error(), fmt.Sprintf("%s (code %d): %s", m.words, sent, m.remedy))) ||
			m.is != nil && !errors.Is(err, m.is) {
			t.Errorf("the code %d gave %q", sent, err)
		}
		c.Loop.Do(c.Session.Abandon)
	}
}

func TestServerThatDoesNotKnowThePasswordIsRefused(t *testing.T) {
	t.Parallel()
	server := startStandIn(t, func(reply func(code, ...any), _ *wire) { reply(0, `realm="r",nonce="n",rspauth=0123`) })
	login := sasl.DigestMD5(func() (string, string, error) { return "user", "password", nil })
	c := storetest.Dial(t, newStore(t, Config{SASL: login}, server.addr))
	c.Expect(storetest.Disconnected)
	if cause := c.Cause().Error(); !strings.Contains(cause, "without knowing it") {
		t.Errorf("the cause is %q", cause)
	}
}

func TestSessionsThatAreLostYoungComeEverMoreSlowly(t *testing.T) {
	t.Parallel()
	s := newStore(t, Config{}, startStandIn(t, nil).addr)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	opened := 0
	for ; ctx.Err() == nil; opened++ {
		c := storetest.Connect(t, s)
		c.Loop.Do(c.Session.Abandon)
	}
	if opened > 6 {
		t.Errorf("%d sessions were opened", opened)
	}
}
