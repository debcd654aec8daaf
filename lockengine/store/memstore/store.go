// Package memstore is a store in memory that behaves as ZooKeeper does.
//
// Tree is the data, Server adds watches, and Store adds sessions whose links have no delay and fail
// only when a test says so. A simulation can put links of its own around Server.
package memstore

import (
	"sync"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
	"github.com/lockbroker/lockbroker/lockengine/store/link"
)

// Store implements store.Store for any number of loops, real or simulated.
type Store struct {
	// SessionTimeout is what new sessions are granted.
	SessionTimeout time.Duration

	mu       sync.Mutex
	server   *Server
	sessions map[int64]*session
	lastID   int64
	// caller is the loop whose task holds mu, or nil.
	caller loop.Loop
}

// New returns an empty store.
func New() *Store {
	return &Store{SessionTimeout: 20 * time.Second, server: NewServer(), sessions: map[int64]*session{}}
}

// Open implements store.Store.
func (s *Store) Open(l loop.Loop, listener store.Listener) store.Session {
	s.lock(l)
	defer s.unlock()
	s.lastID++
	opened := &session{store: s, loop: l, id: s.lastID, timeout: s.SessionTimeout}
	opened.link = link.NewSession(l, listener, opened)
	opened.watcher.Notify = func(change Change) {
		opened.post(func() { opened.link.Notify(change.Path, change.What) })
	}
	s.sessions[opened.id] = opened
	opened.connect()
	return opened.link
}

func (s *Store) lock(caller loop.Loop) {
	s.mu.Lock()
	s.caller = caller
}

func (s *Store) unlock() {
	s.caller = nil
	s.mu.Unlock()
}

func (s *Store) multi(session int64, ops []store.Op) ([]store.Result, error) {
	results, changes, err := s.server.Tree.Multi(session, time.Now().UnixMilli(), ops)
	s.server.Announce(changes)
	return results, err
}

func (s *Store) end(ended *session) {
	ended.disconnect()
	delete(s.sessions, ended.id)
	s.server.Announce(s.server.Tree.EndSession(ended.id))
}

// session implements link.Transport.
type session struct {
	store   *Store
	loop    loop.Loop
	link    *link.Session
	id      int64
	timeout time.Duration

	// These are guarded by the store's mutex.
	watcher   Watcher
	connected bool
	inbox     []func()
}

func (s *session) Send(call *link.Call) {
	s.store.lock(s.loop)
	defer s.store.unlock()
	if !s.connected {
		return // The news of that is in the inbox.
	}
	var reply link.Reply
	if call.Method == link.Multi {
		reply.Results, reply.Err = s.store.multi(s.id, call.Ops)
	} else {
		reply = s.store.server.Read(&s.watcher, call)
	}
	s.post(func() { s.link.Answer(call, reply) })
}

func (s *session) Close(done func()) {
	s.store.lock(s.loop)
	if s.connected {
		s.store.end(s)
	}
	s.store.unlock()
	s.Abandon()
	s.loop.Soon(done)
}

func (s *session) Abandon() {
	s.store.lock(s.loop)
	defer s.store.unlock()
	s.disconnect()
	if s.store.sessions[s.id] != nil {
		s.loop.After(s.timeout, func() { s.store.Expire(s.id) })
	}
}

func (s *session) connect() {
	s.connected = true
	s.post(func() { s.link.Up(store.Handshake{SessionID: s.id, Timeout: s.timeout, SentAt: s.loop.Now()}) })
}

func (s *session) disconnect() {
	s.connected = false
	s.store.server.Forget(&s.watcher)
}

// post runs task on the session's loop, after all that was posted before.
func (s *session) post(task func()) {
	s.inbox = append(s.inbox, task)
	switch {
	case len(s.inbox) > 1:
	case s.store.caller == s.loop:
		s.loop.Soon(s.drain)
	default:
		// Do could deadlock with the caller's own loop. Both kinds of loop take an After from outside.
		s.loop.After(0, s.drain)
	}
}

func (s *session) drain() {
	s.store.lock(nil)
	tasks := s.inbox
	s.inbox = nil
	s.store.unlock()
	for _, task := range tasks {
		task()
	}
}
