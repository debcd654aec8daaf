package link

import (
	"cmp"
	"container/list"
	"maps"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/store"
)

// watch stands for one watch on the server, from the read that sets it until it fires. A server's
// watch cannot be removed, so this outlives its subscribers and serves the next ones.
type watch struct {
	key   readKey
	order uint64
	// isSet: the server has the watch. isSpent: it has fired, or could not be set.
	isSet, isSpent bool
	isReading      bool
	// unread came after the read in flight was sent, which may therefore be too old for them.
	unread []*subscriber
	// answered have had their read and await the event.
	answered list.List
}

type subscriber struct {
	done      func(Reply)
	fired     func(store.Event)
	cancelled bool
	watch     *watch
	place     *list.Element
}

// Watch implements store.Session.
func (s *Session) Watch(path string, done func(store.Node, error), fired func(store.Event)) func() {
	sub := &subscriber{done: func(r Reply) { done(r.Node, r.Err) }, fired: fired}
	s.subscribe(readKey{Get, path}, sub)
	return sub.cancel
}

// WatchChildren implements store.Session.
func (s *Session) WatchChildren(path string, done func([]string, error), fired func(store.Event)) func() {
	sub := &subscriber{done: withOwnList(done), fired: fired}
	s.subscribe(readKey{Children, path}, sub)
	return sub.cancel
}

// Notify reports a notification that came on the present connection.
func (s *Session) Notify(path string, change Change) {
	s.heard++
	for _, method := range [...]Method{Get, Children} {
		w := s.watches[readKey{method, path}]
		if w == nil || !change.Fires(method) {
			continue
		}
		event := store.Changed
		if change == NodeDeleted && method == Get {
			event = store.Deleted
		}
		s.fire(w, event)
	}
}

// Subscribers counts the watches that have been answered, and have neither fired nor been cancelled.
func (s *Session) Subscribers() int {
	count := 0
	for _, w := range s.watches {
		count += w.answered.Len()
	}
	return count
}

func (sub *subscriber) cancel() {
	if sub.place != nil {
		sub.watch.answered.Remove(sub.place)
	}
	*sub = subscriber{cancelled: true}
}

func (s *Session) subscribe(key readKey, subs ...*subscriber) {
	if subs = slices.DeleteFunc(subs, func(sub *subscriber) bool { return sub.cancelled }); len(subs) == 0 {
		return
	}
	if !s.connected {
		s.send(&Call{Method: key.method, readDone: func(reply Reply) { s.answer(nil, subs, reply) }})
		return
	}
	w := s.watches[key]
	if w == nil {
		s.watchesMade++
		w = &watch{key: key, order: s.watchesMade}
		s.watches[key] = w
	}
	if w.isReading {
		w.unread = append(w.unread, subs...)
		return
	}
	w.isReading = true
	s.send(&Call{Method: key.method, Path: key.path, Watch: !w.isSet, readDone: func(reply Reply) {
		if reply.Err == nil {
			w.isSet = true
		} else if !w.isSet {
			s.spend(w)
		}
		unread := w.unread
		w.isReading, w.unread = false, nil
		s.subscribe(key, unread...)
		s.answer(w, subs, reply)
	}})
}

func (s *Session) answer(w *watch, subs []*subscriber, reply Reply) {
	for _, sub := range subs {
		if s.wants(sub) {
			sub.done(reply)
		}
		switch {
		case reply.Err != nil || !s.wants(sub):
		case w.isSpent:
			// The event overtook the answer, so it may be about an older znode than the one read.
			s.loop.Soon(func() { s.tell(sub, store.Changed) })
		default:
			sub.watch, sub.place = w, w.answered.PushBack(sub)
		}
	}
}

func (s *Session) spend(w *watch) {
	if !w.isSpent {
		w.isSpent = true
		delete(s.watches, w.key)
	}
}

func (s *Session) fire(w *watch, event store.Event) {
	s.spend(w)
	for w.answered.Len() > 0 {
		sub, _ := w.answered.Remove(w.answered.Front()).(*subscriber)
		sub.watch, sub.place = nil, nil
		s.tell(sub, event)
	}
}

// fireAll goes oldest first, so that a simulation can be replayed.
func (s *Session) fireAll() {
	byAge := func(a, b *watch) int { return cmp.Compare(a.order, b.order) }
	for _, w := range slices.SortedFunc(maps.Values(s.watches), byAge) {
		s.fire(w, store.Changed)
	}
}

func (s *Session) tell(sub *subscriber, event store.Event) {
	if s.wants(sub) {
		sub.fired(event)
	}
}

func (s *Session) wants(sub *subscriber) bool { return !s.over && !sub.cancelled }
