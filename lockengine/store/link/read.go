package link

import (
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/store"
)

type readKey struct {
	method Method
	path   string
}

// read is a Get or a Children in flight. Until the session next hears from the server, another of
// the same path need see nothing newer, and so shares the answer.
type read struct {
	heardBefore uint64
	callers     []func(Reply)
}

// Get implements store.Session.
func (s *Session) Get(path string, done func(store.Node, error)) {
	s.read(readKey{Get, path}, func(r Reply) { done(r.Node, r.Err) })
}

// Children implements store.Session.
func (s *Session) Children(path string, done func([]string, error)) {
	s.read(readKey{Children, path}, withOwnList(done))
}

// withOwnList leaves each of those who share a reply free to sort its list.
func withOwnList(done func([]string, error)) func(Reply) {
	return func(r Reply) { done(slices.Clone(r.Children), r.Err) }
}

func (s *Session) read(key readKey, done func(Reply)) {
	if r := s.reads[key]; r != nil && r.heardBefore == s.heard {
		r.callers = append(r.callers, done)
		return
	}
	r := &read{heardBefore: s.heard, callers: []func(Reply){done}}
	s.reads[key] = r
	s.send(&Call{Method: key.method, Path: key.path, readDone: func(reply Reply) {
		if s.reads[key] == r {
			delete(s.reads, key)
		}
		for _, done := range r.callers {
			if !s.over {
				done(reply)
			}
		}
	}})
}
