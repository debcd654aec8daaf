package memstore

import (
	"errors"
	"maps"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/store"
)

// What a test can see and do as an operator or the network would. All of it may be called inside or
// outside a task.

// outsider owns the ephemeral znodes that Apply makes.
const outsider = -1

var errCut = errors.New("the link was cut")

// Paths lists every znode but "/", in order.
func (s *Store) Paths() []string {
	s.lock(nil)
	defer s.unlock()
	return s.server.Tree.Paths()
}

// Get reads a znode.
func (s *Store) Get(path string) (store.Node, error) {
	s.lock(nil)
	defer s.unlock()
	return s.server.Tree.Get(path)
}

// Children lists a znode's children.
func (s *Store) Children(path string) ([]string, error) {
	s.lock(nil)
	defer s.unlock()
	return s.server.Tree.Children(path)
}

// Zxid is the latest transaction. It rises by one with each Multi, even a refused one.
func (s *Store) Zxid() int64 {
	s.lock(nil)
	defer s.unlock()
	return s.server.Tree.Zxid()
}

// Watches counts the server's watches. As in ZooKeeper, a cancelled one stays until it fires.
func (s *Store) Watches() int {
	s.lock(nil)
	defer s.unlock()
	return s.server.Watches()
}

// Apply commits a Multi as another ZooKeeper client.
func (s *Store) Apply(ops ...store.Op) ([]store.Result, error) {
	s.lock(nil)
	defer s.unlock()
	return s.multi(outsider, ops)
}

// Delete removes a znode as another ZooKeeper client.
func (s *Store) Delete(path string) error {
	_, err := s.Apply(store.Op{Kind: store.Delete, Path: path, Version: store.AnyVersion})
	return err
}

// SetNextSequence sets the number that a directory's next child gets.
func (s *Store) SetNextSequence(path string, next int32) error {
	s.lock(nil)
	defer s.unlock()
	return s.server.Tree.SetNextSequence(path, next)
}

// Sessions lists the sessions that have not ended, oldest first.
func (s *Store) Sessions() []int64 {
	s.lock(nil)
	defer s.unlock()
	return slices.Sorted(maps.Keys(s.sessions))
}

// Disconnect breaks a session's connection until Reconnect or Expire. The replies that it has not
// yet been given are lost.
func (s *Store) Disconnect(id int64) {
	s.withSession(id, func(cut *session) {
		cut.disconnect()
		clear(cut.inbox)
		cut.inbox = cut.inbox[:0]
		cut.post(func() { cut.link.Down(errCut) })
	})
}

// Reconnect undoes Disconnect.
func (s *Store) Reconnect(id int64) {
	s.withSession(id, func(cut *session) {
		if !cut.connected {
			cut.connect()
		}
	})
}

// Expire ends a session, and tells it so.
func (s *Store) Expire(id int64) {
	s.withSession(id, func(expired *session) {
		if expired.connected {
			expired.post(func() { expired.link.Down(errCut) })
		}
		s.end(expired)
		expired.post(expired.link.Expire)
	})
}

func (s *Store) withSession(id int64, change func(*session)) {
	s.lock(nil)
	defer s.unlock()
	if found := s.sessions[id]; found != nil {
		change(found)
	}
}
