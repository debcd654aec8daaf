package zkstore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-zookeeper/zk"
	"go.uber.org/zap"

	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
	"github.com/lockbroker/lockbroker/lockengine/store/link"
)

// Reads have their own lane, so that no number of them holds up a Multi. The engine sends fewer.
const (
	maxWritesInFlight = 16
	maxReadsInFlight  = 256
)

var errEnded = errors.New("the session is over")

// session implements link.Transport.
type session struct {
	store  *Store
	config *Config
	loop   loop.Loop
	link   *link.Session
	conn   *zk.Conn
	events <-chan zk.Event // closed when the library's goroutine ends
	// alive ends with the session, and with it all dialling.
	alive context.Context
	end   context.CancelFunc

	// The rest belongs to the loop.
	socket  *socket // nil between connections
	sentAt  loop.Time
	timeout time.Duration // asked for, then granted
	state   state
	// survey is set before the first connection, and id and began by the first handshake.
	survey        *survey
	id            int64
	began         time.Time
	writes, reads lane
	watchdog      watchdog
}

type state int

const (
	stateDown state = iota
	// stateSettling is between the handshake and the listener's hearing of it.
	stateSettling
	stateUp
)

// Open implements store.Store.
func (z *Store) Open(l loop.Loop, listener store.Listener) store.Session {
	s := &session{store: z, config: &z.config, loop: l, timeout: z.config.SessionTimeout}
	s.alive, s.end = context.WithCancel(context.Background())
	s.link = link.NewSession(l, listener, s)
	s.writes.open(s, maxWritesInFlight)
	s.reads.open(s, maxReadsInFlight)

	d := newDialer(s)
	var err error
	s.conn, s.events, err = zk.Connect(z.config.Servers, s.timeout,
		zk.WithHostProvider(d), zk.WithDialer(d.dial), zk.WithEventCallback(s.onEvent),
		zk.WithMaxConnBufferSize(store.DefaultMaxRequest+frameHeaderBytes),
		zk.WithLogger(debugLog{z.config.Logger.Sugar()}), zk.WithLogInfo(false))
	if err != nil {
		panic(err) // It fails only without servers, which New refuses.
	}
	return s.link
}

func (s *session) Send(call *link.Call) {
	if err := s.survey.checkSize(call); err != nil {
		s.loop.Soon(func() { s.link.Answer(call, link.Reply{Err: err}) })
	} else if call.Method == link.Multi {
		s.writes.submit(call)
	} else {
		s.reads.submit(call)
	}
}

func (s *session) Close(done func()) {
	s.stop()
	last := s.socket
	if last != nil {
		go s.conn.Close()
	}
	giveUp := s.loop.After(s.patience(), func() { last.drop(errEnded) })
	go func() {
		for range s.events {
		}
		s.loop.Do(func() {
			giveUp.Stop()
			done()
		})
	}()
}

// Abandon leaves it to dialer.Next to stop the library, which by then has no socket to say so on.
func (s *session) Abandon() {
	s.stop()
	s.socket.drop(errEnded)
}

func (s *session) stop() {
	s.end()
	s.store.churn.ended(s.began, s.timeout)
	s.state = stateDown
	s.watchdog.alarm.Stop()
	s.writes.stop()
	s.reads.stop()
}

// onEvent runs on the library's goroutines. That it waits for the loop is what puts a notification
// before the answers that follow it, and a break before all that happens on the next connection.
func (s *session) onEvent(event zk.Event) {
	s.loop.Do(func() {
		switch event.Type {
		case zk.EventSession:
			s.onState(event.State)
		case zk.EventNodeDataChanged:
			s.link.Notify(event.Path, link.DataSet)
		case zk.EventNodeChildrenChanged:
			s.link.Notify(event.Path, link.ChildrenChanged)
		case zk.EventNodeDeleted:
			s.link.Notify(event.Path, link.NodeDeleted)
		}
	})
}

func (s *session) onState(reported zk.State) {
	broken := s.socket
	switch {
	case s.socket == nil:
	case reported == zk.StateExpired,
		// ClickHouse Keeper answers a reconnect with a new session.
		reported == zk.StateHasSession && s.id != 0 && s.id != s.socket.greeting.sessionID:
		broken.drop(errEnded)
		s.link.Expire()
	case reported == zk.StateHasSession && s.alive.Err() == nil:
		if s.id == 0 {
			s.id, s.began = s.socket.greeting.sessionID, time.Now()
		}
		s.state, s.timeout = stateSettling, s.socket.greeting.timeout
		s.settle()
	case reported == zk.StateDisconnected:
		s.socket, s.state = nil, stateDown
		s.writes.forgetQueue()
		s.reads.forgetQueue()
		s.link.Down(fmt.Errorf("ZooKeeper at %s: %w", broken.server, broken.cause()))
	}
}

// settle reports a new connection once the library has nothing left from the last one. It sends
// such calls on the new socket, where they must not come after the listener's own.
func (s *session) settle() {
	switch {
	case s.state != stateSettling:
	case s.callsInFlight() > 0:
		s.guard()
	default:
		s.state = stateUp
		handshake := s.survey.handshake(*s.socket.greeting)
		handshake.SentAt = s.sentAt
		s.link.Up(handshake)
	}
}

// finish takes the outcome of a call that was made while on was the socket.
func (s *session) finish(call *link.Call, on *socket, reply link.Reply) {
	if reply.Err == nil || !breaksConnection(reply.Err) {
		s.link.Answer(call, reply)
	} else if on.drop(reply.Err); on == s.socket {
		return // The call fails when the break is reported.
	}
	s.settle()
}

func (s *session) callsInFlight() int { return len(s.writes.busy) + len(s.reads.busy) }

type debugLog struct{ to *zap.SugaredLogger }

func (l debugLog) Printf(format string, args ...any) { l.to.Debugf("go-zookeeper: "+format, args...) }
