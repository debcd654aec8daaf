//go:build scenarios

package scenarios

import (
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

func TestKilledHolderOnASocketFreesAtOnce(t *testing.T) {
	t.Parallel()
	stage := newScene(t, nil)
	sidecar := stage.ownBroker("--listen", stage.socket())
	playAll(t, sdks, func(s *scene) {
		victim := s.ownAdapter()
		// With this ttl, nothing but the socket's closing can free the lock in time.
		s.open(victim, request{Address: sidecar.Addr()}).hold(request{TTLMS: ms(time.Hour)})
		overTCP := request{Name: new(s.name + "tcp"), TTLMS: ms(time.Hour)}
		s.open(victim, request{Address: s.broker(0)}).hold(overTCP)
		c := s.connect(sidecar.Addr())
		waiter := c.queue(1, request{})

		victim.kill()
		waiter.ok()
		c.try(overTCP).fails("busy") // A closed TCP connection proves nothing.
	})
}

// A broker frees a lock when the client closes its socket, which gRPC does after a GOAWAY.
func TestMovingHolderKeepsItsSocketOpen(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		address := s.socket()
		inner, err := net.Listen("unix", strings.TrimPrefix(address, "unix://"))
		s.check(err)
		listener := &watchedListener{Listener: inner}
		sidecar, other := s.scriptedOn(listener), s.scripted()
		l, st := s.connect(address, other.addr).holdAt(sidecar)
		s.require(st.first.GetFreeOnClose(), "it declares that closing frees")

		go sidecar.server.GracefulStop()
		time.Sleep(1500 * time.Millisecond) // for the GOAWAY to arrive, and the call to stop taking leases
		st.move()
		other.accept()
		time.Sleep(time.Second)
		l.stillHolds()
		s.require(!listener.closedByClient.Load(), "the socket stays open until the lease has moved")
	})
}

// watchedListener never closes a connection, so that a close by the client cannot be missed.
type watchedListener struct {
	net.Listener
	closedByClient atomic.Bool
}

func (l *watchedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	go func() { _, _ = io.Copy(conn, far) }()
	go func() {
		defer conn.Close()
		_, _ = io.Copy(far, conn)
		if _, err := io.Copy(io.Discard, conn); err == nil || errors.Is(err, syscall.ECONNRESET) {
			l.closedByClient.Store(true)
		}
	}()
	return near, nil
}
