package inspect

import (
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// Wait is what a contender is itself waiting for.
type Wait struct {
	layout.Wait
	layout.Pointer
	// Session answers for it.
	Session int64
}

// Awaited returns where a contender for a name waits for others.
func (c Contender) Awaited(name string) []layout.Place {
	if c.Wait == nil {
		return nil
	}
	// A request for several names may have been admitted here since it wrote that.
	return slices.DeleteFunc(slices.Clone(c.Wait.Places), func(p layout.Place) bool { return p.Name == name && p.Seq == c.Seq })
}

// mostFollowed bounds the holders of one name whose own waits are read.
const mostFollowed = 256

// follow reads the waits of a state's holders and first waiter.
func (r *reading) follow(state State, done func()) {
	var contenders []*Contender
	for i := range min(len(state.Holders), mostFollowed) {
		contenders = append(contenders, &state.Holders[i])
	}
	if len(state.Waiters) > 0 {
		contenders = append(contenders, &state.Waiters[0])
	}
	l := r.root.Layout()
	loop.Each(contenders, func(c *Contender, next func()) {
		r.reader.Get(l.Pointer(state.Name, c.Token), func(node store.Node, _ error) {
			pointer, err := layout.Decode[layout.Pointer](node.Data)
			if err != nil {
				next()
				return
			}
			r.reader.Get(l.Wait(pointer.Wait), func(node store.Node, _ error) {
				if wait, err := layout.Decode[layout.Wait](node.Data); err == nil {
					c.Wait = &Wait{Wait: wait, Pointer: pointer, Session: node.Stat.Owner}
				}
				next()
			})
		})
	}, done)
}

// AskAboutWait asks a wait's session whether the wait still goes on. To nudge has it look for a deadlock.
func (in *Inspector) AskAboutWait(w *Wait, nudge bool, done func(goesOn bool)) {
	query(in, askPatience, errNoAnswer, func(tokens []int64, _ *fault.Error) { done(len(tokens) > 0) }, func(c *call[[]int64]) {
		i := &inquiry{call: c, reading: in.reading(c.reader, layout.Dir{}), question: layout.Question{Wait: w.Pointer.Wait, Nudge: nudge}}
		i.ask(w.Session, func() { c.finish(i.tokens, nil) })
	})
}
