package inspect

import (
	"errors"
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/commit"
	"github.com/lockbroker/lockbroker/lockengine/internal/durable"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// ZooKeeper lags behind a hand-off inside a broker and never sees an unfair pass, so only the
// session that owns a znode knows who holds through it. Check and Revoke ask that session.

const (
	askPatience = 5 * time.Second
	firstChunk  = 16
)

var errNoAnswer = fault.Errorf(fault.HolderUnreachable, "the holder's broker did not answer in time")

type inquiry struct {
	call *call[[]int64]
	*reading
	question layout.Question
	// asked has the znodes whose sessions have answered.
	asked  map[string]bool
	tokens []int64
}

// Ask gives the tokens of the holders that a question is about.
func (in *Inspector) Ask(dir layout.Dir, question layout.Question, done func([]int64, *fault.Error)) {
	query(in, askPatience, errNoAnswer, done, func(c *call[[]int64]) {
		i := &inquiry{call: c, reading: in.reading(c.reader, dir), question: question, asked: map[string]bool{}}
		i.round(func() {
			slices.Sort(i.tokens)
			c.finish(slices.Compact(i.tokens), nil)
		})
	})
}

// round asks the sessions that may hold. If they do not, the lock may have moved meanwhile, so it
// goes round again until there is nobody new to ask.
func (i *inquiry) round(done func()) {
	i.findSuspects(func(suspects []Contender) {
		var sessions []int64
		var kept []Contender
		for _, c := range suspects {
			if c.Kind.Class == layout.Foreign {
				i.call.fail(fault.Errorf(fault.KindMismatch, "%q is held through another lock library, which cannot be revoked", i.dir.Name))
				return
			}
			if c.Durable() && !i.asked[c.Name] {
				kept = append(kept, c)
			} else if !i.asked[c.Name] && !slices.Contains(sessions, c.session) {
				sessions = append(sessions, c.session)
			}
			i.asked[c.Name] = true
		}
		loop.Each(kept, i.settle, func() {
			loop.Each(sessions, i.ask, func() {
				if len(i.tokens) == 0 && len(sessions)+len(kept) > 0 {
					i.committer.Barrier(func() { i.round(done) })
					return
				}
				slices.Sort(i.tokens)
				loop.Each(slices.DeleteFunc(suspects, i.isAccountedFor), i.followUp, done)
			})
		})
	})
}

// settle deals with a durable lease, of which ZooKeeper knows all.
func (i *inquiry) settle(c Contender, done func()) {
	if !i.question.Revoke {
		if !c.Revoked && !c.Released && c.ExpiresIn > 0 {
			i.tokens = append(i.tokens, c.Token)
		}
		done()
		return
	}
	i.config.Keeper.Revoke(durable.Lease{Dirs: []layout.Dir{i.dir}, Znodes: []layout.Znode{c.Znode}}, func(revoked bool, err *fault.Error) {
		if revoked {
			i.tokens = append(i.tokens, c.Token)
			i.tellRenewer(c)
		}
		if !i.call.fail(err) {
			done()
		}
	})
}

// tellRenewer spares a stream the wait for its next heartbeat. The revocation does not depend on it.
func (i *inquiry) tellRenewer(c Contender) {
	query(i.Inspector, askPatience, errNoAnswer, func([]int64, *fault.Error) {}, func(call *call[[]int64]) {
		news := &inquiry{call: call, reading: i.Inspector.reading(call.reader, i.dir), question: i.question}
		news.question.Token = c.Token
		news.ask(c.session, func() { call.finish(nil, nil) })
	})
}

func (i *inquiry) isAccountedFor(c Contender) bool {
	_, named := slices.BinarySearch(i.tokens, c.Token)
	return named || i.question.Token != 0 || c.Kind.Capacity() == 1
}

// followUp asks again about one of several holders, as it may have resumed elsewhere meanwhile.
func (i *inquiry) followUp(c Contender, done func()) {
	one := &inquiry{call: i.call, reading: i.reading, question: i.question, asked: map[string]bool{}}
	one.question.Token = c.Token
	i.committer.Barrier(func() {
		one.round(func() {
			i.tokens = append(i.tokens, one.tokens...)
			done()
		})
	})
}

func (i *inquiry) findSuspects(done func([]Contender)) {
	i.list(func(znodes []layout.Znode, err error) {
		switch {
		case i.call.fail(fault.Refusal(err)):
		case i.question.Token != 0:
			i.findToken(znodes, nil, done)
		default:
			// A resumed holder may stand behind leftovers, so some waiters are read too.
			d := Detail{contenders: layout.Holders(znodes) + firstChunk, waiters: firstChunk}
			head := znodes[:d.wanted(znodes)]
			i.read(head, func() {
				if state, _ := i.stateOf(znodes, d); len(i.contenders(head)) == len(head) {
					done(state.Holders)
				} else { // a znode went before it was read, perhaps to be resumed
					i.findSuspects(done)
				}
			})
		}
	})
}

// findToken searches a queue, whose tokens rise, by samples. The first has all of a short queue.
func (i *inquiry) findToken(znodes []layout.Znode, vanished []string, done func([]Contender)) {
	if len(znodes) == 0 {
		i.followResumes(vanished, done)
		return
	}
	stride := (len(znodes) + firstChunk - 1) / firstChunk
	var sample []layout.Znode
	for at := 0; at < len(znodes); at += stride {
		sample = append(sample, znodes[at])
	}
	i.read(sample, func() {
		var rest []layout.Znode
	search:
		for n, z := range sample {
			c, read := i.known[z.Name]
			switch pass := i.question.Token - c.firstToken; {
			case !read:
				vanished = append(vanished, z.ID)
			case pass == 0, pass > 0 && pass < layout.TurnTokens && c.Kind.IsTurn():
				done([]Contender{c})
				return
			case pass < 0:
				break search
			case c.firstToken != 0:
				rest = rest[:0]
			}
			rest = append(rest, znodes[n*stride+1:min((n+1)*stride, len(znodes))]...)
		}
		i.findToken(rest, vanished, done)
	})
}

// followResumes looks for the token among the replacements of znodes that went before they were read.
func (i *inquiry) followResumes(vanished []string, done func([]Contender)) {
	if len(vanished) == 0 {
		done(nil)
		return
	}
	slices.Sort(vanished)
	i.list(func(znodes []layout.Znode, err error) {
		if !i.call.fail(fault.Refusal(err)) {
			i.findToken(slices.DeleteFunc(slices.Clone(znodes), func(z layout.Znode) bool {
				_, found := slices.BinarySearch(vanished, z.ID)
				return !found
			}), nil, done)
		}
	})
}

// ask puts the question into a znode, rings the session's bell, and waits for the znode to change.
func (i *inquiry) ask(id int64, done func()) {
	answered := func(tokens []int64) {
		i.tokens = append(i.tokens, tokens...)
		done()
	}
	if sibling := i.config.Sibling(id); sibling != nil {
		sibling.answer(i.question, answered)
		return
	}
	l := i.root.Layout()
	path := l.Questions() + "/" + store.SessionName(id) + "-" + i.config.Secrets.ID()
	var reply session.Watch
	var await func(store.Event)
	await = func(store.Event) {
		reply.OnData(i.reader, path, func(node store.Node, err error) {
			if err == nil && node.Stat.Version > 0 {
				reply.Stop()
				answer, _ := layout.Decode[layout.Answer](node.Data)
				answered(answer.Tokens)
			}
		}, await)
	}
	account := &commit.Account{}
	refund := func() { i.committer.Refund(account) }
	cleanUp := func() {
		reply.Stop()
		i.committer.Delete(path, refund)
	}
	i.committer.Do(commit.Foreign, account, []store.Op{
		{Kind: store.SetData, Path: l.Session(id) + layout.BellSuffix, Version: store.AnyVersion},
		{Kind: store.Create, Path: path, Data: layout.Encode(i.question), Ephemeral: true},
	}, func(refused store.Op, err error) {
		if err != nil {
			refund()
		}
		switch {
		case err == nil && i.call.over():
			cleanUp()
		case err == nil:
			i.call.cleanUps = append(i.call.cleanUps, cleanUp)
			await(store.Changed)
		case i.call.over():
		case errors.Is(err, commit.ErrOverBudget):
			i.call.fail(fault.ErrSessionFull)
		case errors.Is(err, store.ErrNoNode) && refused.Path != path:
			answered(nil) // the session has ended
		case errors.Is(err, store.ErrNoNode):
			i.s.MakePath(l.Questions(), nil, func(error) { i.ask(id, done) })
		default:
			i.call.fail(fault.Refusal(err))
		}
	})
}
