package link

import (
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// Session implements store.Session. Up, Down, Expire, Answer and Notify are for its Transport.
type Session struct {
	loop      loop.Loop
	listener  store.Listener
	transport Transport

	connected, over bool
	pending         Call // the head of a ring of calls, oldest first
	watches         map[readKey]*watch
	watchesMade     uint64
	reads           map[readKey]*read
	// heard counts the answers, notifications and handshakes.
	heard uint64
}

// NewSession returns a session that is not yet connected.
func NewSession(l loop.Loop, listener store.Listener, transport Transport) *Session {
	s := &Session{loop: l, listener: listener, transport: transport, watches: map[readKey]*watch{}, reads: map[readKey]*read{}}
	s.pending.prev, s.pending.next = &s.pending, &s.pending
	return s
}

// Multi implements store.Session.
func (s *Session) Multi(ops []store.Op, done func([]store.Result, error)) {
	s.send(&Call{Method: Multi, Ops: ops, multiDone: done})
}

// Close implements store.Session.
func (s *Session) Close(done func()) {
	if !s.end() {
		s.loop.Soon(done)
		return
	}
	s.transport.Close(done)
}

// Abandon implements store.Session.
func (s *Session) Abandon() {
	if s.end() {
		s.transport.Abandon()
	}
}

// Up reports a new connection.
func (s *Session) Up(handshake store.Handshake) {
	if !s.over {
		s.connected = true
		s.heard++
		s.listener.Connected(handshake)
	}
}

// Down reports a broken connection or a failed attempt. Later answers to earlier calls are ignored.
func (s *Session) Down(cause error) {
	if s.over {
		return
	}
	s.connected = false
	s.listener.Disconnected(cause)
	for s.pending.next != &s.pending {
		s.Answer(s.pending.next, Reply{Err: store.ErrDisconnected})
	}
	s.fireAll()
}

// Expire reports that the server has ended the session.
func (s *Session) Expire() {
	if !s.over {
		s.Abandon()
		s.listener.Expired()
	}
}

// Answer reports the reply to a call.
func (s *Session) Answer(call *Call, reply Reply) {
	if call.next == nil {
		return
	}
	unlink(call)
	s.heard++
	call.finish(reply)
}

func (s *Session) send(call *Call) {
	if !s.connected {
		s.loop.Soon(func() {
			if !s.over {
				call.finish(Reply{Err: store.ErrDisconnected})
			}
		})
		return
	}
	call.prev, call.next = s.pending.prev, &s.pending
	call.prev.next, call.next.prev = call, call
	s.transport.Send(call)
}

// end silences the session, and reports whether it was still going.
func (s *Session) end() bool {
	if s.over {
		return false
	}
	s.over, s.connected = true, false
	for s.pending.next != &s.pending {
		unlink(s.pending.next)
	}
	s.watches = map[readKey]*watch{}
	return true
}

func unlink(call *Call) {
	call.prev.next, call.next.prev = call.next, call.prev
	call.prev, call.next = nil, nil
}
