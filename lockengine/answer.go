package lockengine

import (
	"errors"
	"strings"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// listenForQuestions answers what other brokers have asked, and again whenever the bell rings.
func (s *session) listenForQuestions() {
	s.bell.onData(s, s.path()+layout.BellSuffix, func(bell store.Node, err error) {
		switch {
		case errors.Is(err, store.ErrNoNode):
			// Without a bell, others would take the session for ended.
			s.abandon("its znode was deleted from outside")
		case err != nil:
			s.after(retryDelay, s.listenForQuestions)
		case bell.Stat.Version != 0:
			s.answerQuestions()
		}
	}, func(store.Event) { s.listenForQuestions() })
}

func (s *session) answerQuestions() {
	dir := s.engine.layout.Questions()
	s.children(dir, func(children []string, _ error) {
		taken := map[string]bool{}
		for _, child := range children {
			if strings.HasPrefix(child, s.name) {
				if taken[child] = true; !s.answering[child] {
					s.answerAt(dir + "/" + child)
				}
			}
		}
		s.answering = taken
	})
}

func (s *session) answerAt(path string) {
	s.get(path, func(node store.Node, err error) {
		question, spoilt := layout.Decode[layout.Question](node.Data)
		if err != nil || spoilt != nil || node.Stat.Version != 0 {
			return
		}
		s.answer(question, func(tokens []int64) {
			reply := store.Op{Kind: store.SetData, Path: path, Data: layout.Encode(layout.Answer{Tokens: tokens})}
			s.lane.submit(plainWrite{ops: []store.Op{reply}, done: func(store.Op, error) {}})
		})
	})
}

// answer gives the tokens of this session's holders that a question is about. Each counts only
// once ZooKeeper has confirmed its znode, as the holder may have resumed elsewhere. A revocation
// is that same write: it marks the znode, so that the lease cannot resume.
func (s *session) answer(question layout.Question, done func(tokens []int64)) {
	// The barrier lets a resume or a grant that ZooKeeper already shows reach this session's view.
	s.lane.barrier(func() {
		var held []*entry
		if q := s.queues[question.Name]; q != nil {
			for _, e := range q.entries {
				if e.claim != nil && e.claim.user.holder() != nil {
					held = append(held, e)
				}
			}
		}
		var tokens []int64
		each(held, func(e *entry, next func()) {
			c, r := e.claim, e.claim.user.holder()
			if r == nil || (question.Token != 0 && question.Token != r.token(e)) {
				next()
				return
			}
			if question.Revoke {
				c.record.Revoked, c.recordChanged = true, true
			}
			c.confirm(func(exists bool) {
				if exists {
					tokens = append(tokens, r.token(e))
				}
				if exists && question.Revoke {
					r.revoked = true
					r.fail(errRevoked)
				}
				next()
			})
		}, func() { done(tokens) })
	})
}
