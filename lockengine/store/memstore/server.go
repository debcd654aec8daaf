package memstore

import (
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/store/link"
)

// Server is one ZooKeeper server: a tree, and the watches that its connections have set on it.
type Server struct {
	Tree    *Tree
	watches map[watchKey][]*Watcher
}

// Watcher is a connection, as the server's watches know it.
type Watcher struct {
	// Notify is called during Server.Announce, and must not call back into the server.
	Notify  func(Change)
	watches map[watchKey]struct{}
}

type watchKey struct {
	method link.Method
	path   string
}

// NewServer returns a server with an empty tree.
func NewServer() *Server {
	return &Server{Tree: NewTree(), watches: map[watchKey][]*Watcher{}}
}

// Read answers a Get or a Children.
func (s *Server) Read(from *Watcher, call *link.Call) link.Reply {
	var reply link.Reply
	if call.Method == link.Get {
		reply.Node, reply.Err = s.Tree.Get(call.Path)
	} else {
		reply.Children, reply.Err = s.Tree.Children(call.Path)
	}
	key := watchKey{call.Method, call.Path}
	if call.Watch && reply.Err == nil && !slices.Contains(s.watches[key], from) {
		s.watches[key] = append(s.watches[key], from)
		from.watches = with(from.watches, key)
	}
	return reply
}

// Announce fires the watches that a transaction has touched. Each watcher hears of a change once.
func (s *Server) Announce(changes []Change) {
	if len(s.watches) == 0 {
		return
	}
	for _, change := range changes {
		var told []*Watcher
		for _, method := range [...]link.Method{link.Get, link.Children} {
			if !change.What.Fires(method) {
				continue
			}
			key := watchKey{method, change.Path}
			watchers := s.watches[key]
			delete(s.watches, key)
			for _, w := range watchers {
				delete(w.watches, key)
				if !slices.Contains(told, w) {
					w.Notify(change)
				}
			}
			told = watchers
		}
	}
}

// Forget removes the watches of a connection that has ended.
func (s *Server) Forget(w *Watcher) {
	for key := range w.watches {
		s.watches[key] = slices.DeleteFunc(s.watches[key], func(other *Watcher) bool { return other == w })
		if len(s.watches[key]) == 0 {
			delete(s.watches, key)
		}
	}
	w.watches = nil
}

// Watches counts the watches that are set.
func (s *Server) Watches() int {
	count := 0
	for _, watchers := range s.watches {
		count += len(watchers)
	}
	return count
}
