package zkstore

import (
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/store/link"
)

// lane makes the library's blocking calls on a bounded number of goroutines. It belongs to the loop.
type lane struct {
	session *session
	limit   int
	// keepsOne keeps a worker between calls. An answer's callback that makes the next call then runs
	// on the goroutine that will send it, with its stack grown and its buffers warm.
	keepsOne bool
	idle     *worker
	busy     []*worker
	queue    []*link.Call
}

type worker struct {
	lane *lane
	wake chan struct{}
	// These pass between the loop and the goroutine, through wake and Loop.Do.
	call      *link.Call
	socket    *socket
	startTick int
	request   request
	reply     link.Reply
}

func (l *lane) submit(call *link.Call) {
	w := l.idle
	switch {
	case w != nil:
		l.idle = nil
	case len(l.busy) < l.limit:
		w = l.newWorker()
	default:
		call.Ops = slices.Clone(call.Ops)
		l.queue = append(l.queue, call)
		return
	}
	l.start(w, call)
}

func (l *lane) newWorker() *worker {
	w := &worker{lane: l, wake: make(chan struct{}, 1)}
	go w.run()
	return w
}

func (l *lane) start(w *worker, call *link.Call) {
	s := l.session
	w.call, w.socket, w.startTick = call, s.socket, s.watchdog.ticks
	w.request.fill(call.Ops, s.config)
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
	case l.keepsOne && l.idle == nil:
		l.idle = w
	default:
		l.forgetQueue()
		close(w.wake)
	}
}

func (l *lane) forgetQueue() { l.queue = nil }

func (l *lane) stop() {
	l.forgetQueue()
	l.keepsOne = false
	if l.idle != nil {
		close(l.idle.wake)
		l.idle = nil
	}
}

func (w *worker) run() {
	s := w.lane.session
	finish := func() {
		call, on, reply := w.call, w.socket, w.reply
		w.lane.release(w)
		s.finish(call, on, reply)
	}
	for range w.wake {
		w.reply = s.perform(w.call, &w.request)
		s.loop.Do(finish)
	}
}
