package zkstore

import (
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/lockbroker/lockbroker/lockengine/store/link"
)

const standingWorkers = 3

// lane makes the library's blocking calls on a bounded number of goroutines. It belongs to the loop.
type lane struct {
	session *session
	limit   int
	// idle has standing workers, which stay between calls with their stacks grown and their buffers warm.
	idle  []*worker
	busy  []*worker
	queue []*link.Call
}

type worker struct {
	lane     *lane
	wake     chan struct{}
	standing bool
	// These pass between the loop and the goroutine, through wake and Loop.Do.
	call      *link.Call
	socket    *socket
	startTick int
	patience  time.Duration
	request   request
	reply     link.Reply
}

func (l *lane) submit(call *link.Call) {
	var w *worker
	switch last := len(l.idle) - 1; {
	case last >= 0:
		w, l.idle = l.idle[last], l.idle[:last]
	case len(l.busy) < l.limit:
		w = l.newWorker(false)
	default:
		call.Ops = slices.Clone(call.Ops)
		l.queue = append(l.queue, call)
		return
	}
	l.start(w, call)
}

func (l *lane) open(s *session, limit int) {
	l.session, l.limit = s, limit
	for range standingWorkers {
		l.idle = append(l.idle, l.newWorker(true))
	}
}

func (l *lane) newWorker(standing bool) *worker {
	w := &worker{lane: l, wake: make(chan struct{}, 1), standing: standing}
	go w.run()
	return w
}

func (l *lane) start(w *worker, call *link.Call) {
	s := l.session
	w.call, w.socket, w.startTick, w.patience = call, s.socket, s.watchdog.ticks, s.patience()
	w.request.fill(call.Ops, s)
	l.busy = append(l.busy, w)
	s.guard()
	w.wake <- struct{}{}
}

// release gives a worker the next call, or lets it go.
func (l *lane) release(w *worker) {
	at := slices.Index(l.busy, w)
	l.busy = slices.Delete(l.busy, at, at+1)
	w.call, w.socket, w.reply = nil, nil, link.Reply{}
	switch {
	case len(l.queue) > 0:
		next := l.queue[0]
		l.queue[0], l.queue = nil, l.queue[1:]
		l.start(w, next)
	case w.standing && l.session.alive.Err() == nil:
		l.idle = append(l.idle, w)
	default:
		l.forgetQueue()
		close(w.wake)
	}
}

func (l *lane) forgetQueue() { l.queue = nil }

func (l *lane) stop() {
	l.forgetQueue()
	for _, w := range l.idle {
		close(w.wake)
	}
	l.idle = nil
}

func (w *worker) run() {
	s := w.lane.session
	finish := func() {
		call, on, reply := w.call, w.socket, w.reply
		w.lane.release(w)
		s.finish(call, on, reply)
	}
	perform := func() error {
		if w.reply = s.perform(w.call, &w.request); !errors.Is(w.reply.Err, codeThrottled) || w.socket.failure.Load() != nil {
			return nil
		}
		s.store.seldom.Warn("ZooKeeper turned a request away", zap.String("server", w.socket.server), zap.Error(w.reply.Err))
		return w.reply.Err
	}
	for range w.wake {
		retryThrottled(w.patience/2, perform)
		s.loop.Do(finish)
	}
}
