package inspect

import (
	"errors"
	"strings"

	"github.com/lockbroker/lockbroker/lockengine/internal/commit"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// Listen answers what other brokers have asked, and again whenever the session's bell rings.
func (in *Inspector) Listen() {
	path := in.root.Layout().Session(in.s.ID()) + layout.BellSuffix
	in.bell.OnData(in.s.For(session.Locks), path, func(bell store.Node, err error) {
		switch {
		case errors.Is(err, store.ErrNoNode):
			// Without a bell, others would take the session for ended.
			in.s.Lose("its znode was deleted from outside")
		case err != nil:
			in.s.Retry(err, in.Listen)
		case bell.Stat.Version != 0:
			in.answerQuestions()
		}
	}, func(store.Event) { in.Listen() })
}

func (in *Inspector) answerQuestions() {
	dir, own := in.root.Layout().Questions(), store.SessionName(in.s.ID())
	in.s.For(session.Queries).Children(dir, func(children []string, _ error) {
		taken := map[string]bool{}
		for _, child := range children {
			if strings.HasPrefix(child, own) {
				if taken[child] = true; !in.answering[child] {
					in.answerAt(dir + "/" + child)
				}
			}
		}
		in.answering = taken
	})
}

func (in *Inspector) answerAt(path string) {
	in.s.For(session.Queries).Get(path, func(node store.Node, err error) {
		question, spoilt := layout.Decode[layout.Question](node.Data)
		if err != nil || spoilt != nil || node.Stat.Version != 0 {
			return
		}
		in.answer(question, func(tokens []int64) {
			reply := store.Op{Kind: store.SetData, Path: path, Data: layout.Encode(layout.Answer{Tokens: tokens})}
			in.committer.Do(commit.Foreign, nil, []store.Op{reply}, func(store.Op, error) {})
		})
	})
}

// answer gives the tokens of this session's holders that a question is about. Each counts only
// once ZooKeeper has confirmed its znode, as the holder may have resumed elsewhere. A revocation
// is that same write: it marks the znode, so that the lease cannot resume.
func (in *Inspector) answer(question layout.Question, done func(tokens []int64)) {
	// The barrier lets a resume or a grant that ZooKeeper already shows reach this session's view.
	in.committer.Barrier(func() {
		if question.Wait != "" && in.config.Waits(question) {
			done([]int64{1})
			return
		}
		if question.Revoke {
			in.config.Revoked(question.Name, question.Token)
		}
		var tokens []int64
		loop.Each(in.config.Holders(question.Name, question.Token), func(h Holder, next func()) {
			h.Confirm(question.Revoke, func(exists bool) {
				if exists {
					tokens = append(tokens, h.Token())
				}
				next()
			})
		}, func() { done(tokens) })
	})
}
