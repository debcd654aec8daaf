package lockengine

import (
	"errors"
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// ZooKeeper lags behind a hand-off inside a broker and never sees an unfair pass, so only the
// session that owns a znode knows who holds through it. Check and Revoke ask that session.

const (
	askPatience = 5 * time.Second
	firstChunk  = 16
)

var errNoAnswer = Errorf(HolderUnreachable, "the holder's broker did not answer in time")

// Check says whether a token belongs to a present holder.
func (e *Engine) Check(name string, token int64, done func(current bool, err *Error)) {
	if token <= 0 {
		done(false, Errorf(Invalid, "fencing_token: must be above zero"))
		return
	}
	e.inquire(layout.Question{Name: name, Token: token}, func(tokens []int64, err *Error) { done(len(tokens) > 0, err) })
}

// Revoke takes a lock from the holder with a token, or from all if it is 0.
func (e *Engine) Revoke(name string, token int64, done func(tokens []int64, err *Error)) {
	if token < 0 {
		done(nil, Errorf(Invalid, "fencing_token: must not be negative"))
		return
	}
	e.inquire(layout.Question{Name: name, Token: token, Revoke: true}, done)
}

type inquiry struct {
	s        *session
	call     *call[[]int64]
	dir      layout.Dir
	question layout.Question
	// asked has the znodes whose sessions have answered.
	asked  map[string]bool
	tokens []int64
}

func (e *Engine) inquire(question layout.Question, done func([]int64, *Error)) {
	dir, err := e.dirOf(question.Name)
	if err == nil {
		err = e.objectionOfRivals([]layout.Dir{dir})
	}
	if err != nil {
		done(nil, err)
		return
	}
	query(e, askPatience, errNoAnswer, done, func(s *session, c *call[[]int64]) {
		in := &inquiry{s: s, call: c, dir: dir, question: question, asked: map[string]bool{}}
		in.round(func() {
			slices.Sort(in.tokens)
			c.finish(in.tokens, nil)
		})
	})
}

// round asks the sessions that may hold. If they do not, the lock may have moved meanwhile, so it
// goes round again until there is nobody new to ask.
func (in *inquiry) round(done func()) {
	if in.call.over() {
		return
	}
	in.findSuspects(func(suspects []Contender) {
		var sessions []int64
		for _, c := range suspects {
			if c.Kind.Class == layout.Foreign {
				in.call.finish(nil, Errorf(KindMismatch, "%q is held through another lock library, which cannot be revoked", in.dir.Name))
				return
			}
			if !in.asked[c.Name] && !slices.Contains(sessions, c.session) {
				sessions = append(sessions, c.session)
			}
			in.asked[c.Name] = true
		}
		each(sessions, in.ask, func() {
			if len(in.tokens) == 0 && len(sessions) > 0 {
				in.s.lane.barrier(func() { in.round(done) })
				return
			}
			each(suspects, in.followUp, done)
		})
	})
}

// followUp asks again about one of several holders if its session did not name it, as it may have
// resumed elsewhere meanwhile.
func (in *inquiry) followUp(c Contender, done func()) {
	if in.question.Token != 0 || c.Kind.Capacity() == 1 || slices.Contains(in.tokens, c.Token) {
		done()
		return
	}
	one := &inquiry{s: in.s, call: in.call, dir: in.dir, question: in.question, asked: map[string]bool{}}
	one.question.Token = c.Token
	in.s.lane.barrier(func() {
		one.round(func() {
			in.tokens = append(in.tokens, one.tokens...)
			done()
		})
	})
}

func (in *inquiry) findSuspects(done func([]Contender)) {
	in.s.readQueue(in.dir, func(znodes []layout.Znode, err *Error) {
		switch {
		case in.call.over():
		case err != nil:
			in.call.finish(nil, err)
		case in.question.Token != 0:
			in.findToken(znodes, firstChunk, nil, done)
		default:
			d := detail{contenders: holdersIn(znodes) + firstChunk, waiters: true}
			in.s.describe(in.dir, znodes, d, nil, func(state State) {
				if len(znodes) > 0 && (len(state.Holders) == 0 || state.HolderCount+state.WaiterCount < len(znodes)) &&
					!slices.ContainsFunc(state.Holders, func(c Contender) bool { return c.held }) {
					in.findSuspects(done) // a znode went while it was read, perhaps to be resumed
					return
				}
				done(state.Holders)
			})
		}
	})
}

// findToken reads ever larger chunks of a queue until its tokens pass the one in question.
func (in *inquiry) findToken(znodes []layout.Znode, chunk int, vanished []layout.Znode, done func([]Contender)) {
	if len(znodes) == 0 || in.call.over() {
		in.followResumes(vanished, done)
		return
	}
	chunk = min(chunk, len(znodes))
	in.s.readContenders(in.dir, znodes[:chunk], nil, func(read []Contender, gone []layout.Znode) {
		rest := znodes[chunk:]
		for _, c := range read {
			switch pass := in.question.Token - c.firstToken; {
			case pass == 0, pass > 0 && pass < layout.TurnTokens && c.Kind.IsTurn():
				done([]Contender{c})
				return
			case pass < 0:
				rest = nil
			}
		}
		in.findToken(rest, 2*chunk, append(vanished, gone...), done)
	})
}

// followResumes looks for the token among the replacements of znodes that went before they were read.
func (in *inquiry) followResumes(vanished []layout.Znode, done func([]Contender)) {
	if len(vanished) == 0 || in.call.over() {
		done(nil)
		return
	}
	in.s.readQueue(in.dir, func(znodes []layout.Znode, err *Error) {
		if err != nil {
			in.call.finish(nil, err)
			return
		}
		in.findToken(slices.DeleteFunc(znodes, func(z layout.Znode) bool {
			return !slices.ContainsFunc(vanished, func(old layout.Znode) bool { return old.ID == z.ID })
		}), firstChunk, nil, done)
	})
}

// ask puts the question into a znode, rings the session's bell, and waits for the znode to change.
func (in *inquiry) ask(id int64, done func()) {
	if in.call.over() {
		return
	}
	s, e := in.s, in.s.engine
	answered := func(tokens []int64) {
		in.tokens = append(in.tokens, tokens...)
		done()
	}
	if at := slices.IndexFunc(e.sessions, func(own *session) bool { return own.id == id }); at >= 0 {
		e.sessions[at].answer(in.question, answered)
		return
	}
	name := layout.SessionName(id)
	path := e.layout.Questions() + "/" + name + "-" + e.newID()
	var reply watch
	var await func(store.Event)
	await = func(store.Event) {
		reply.onData(s, path, func(node store.Node, err error) {
			if err == nil && node.Stat.Version > 0 {
				reply.stop()
				answer, _ := layout.Decode[layout.Answer](node.Data)
				answered(answer.Tokens)
			}
		}, await)
	}
	in.call.cleanUps = append(in.call.cleanUps, func() {
		reply.stop()
		s.delete(path, func() {})
	})
	s.lane.submit(plainWrite{
		ops: []store.Op{
			{Kind: store.SetData, Path: e.layout.Sessions() + "/" + name + layout.BellSuffix, Version: store.AnyVersion},
			{Kind: store.Create, Path: path, Data: layout.Encode(in.question), Ephemeral: true},
		},
		done: func(refused store.Op, err error) {
			switch {
			case in.call.over():
			case errors.Is(err, store.ErrNoNode) && refused.Path != path:
				answered(nil) // the session has ended
			case errors.Is(err, store.ErrNoNode):
				s.makePath(e.layout.Questions(), nil, func(error) { in.ask(id, done) })
			case err != nil:
				in.call.finish(nil, refusedBy(err))
			default:
				await(store.Changed)
			}
		},
	})
}
