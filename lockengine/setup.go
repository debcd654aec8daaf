package lockengine

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

const retryDelay = time.Second

// setUp creates what is missing under the root, checks its format, and registers the session.
func (s *session) setUp() {
	l := s.engine.layout
	s.children(l.Root, func(present []string, err error) {
		if errors.Is(err, store.ErrNoNode) {
			s.makePath(l.Root, nil, s.setUpAgain)
			return
		}
		if err != nil {
			s.setUpAgain(err)
			return
		}
		if slices.Contains(present, layout.FormatNode) {
			s.checkFormat(present)
		} else {
			s.fillRoot(present)
		}
	})
}

func (s *session) setUpAgain(err error) {
	if err == nil || errors.Is(err, store.ErrNodeExists) {
		s.setUp()
		return
	}
	s.complain(fmt.Errorf("cannot use %s: %w", s.engine.layout.Root, err))
	s.after(retryDelay, s.setUp)
}

func (s *session) checkFormat(present []string) {
	s.get(s.engine.layout.Format(), func(node store.Node, err error) {
		if err == nil && string(node.Data) != layout.FormatVersion {
			err = fmt.Errorf("it has format %.20q, and this broker knows only %q", node.Data, layout.FormatVersion)
		}
		if err != nil {
			s.setUpAgain(err)
			return
		}
		s.fillRoot(present)
	})
}

func (s *session) fillRoot(present []string) {
	var ops []store.Op
	for _, child := range layout.RootChildren() {
		if !slices.Contains(present, child) {
			op := store.Op{Kind: store.Create, Path: s.engine.layout.Root + "/" + child}
			if child == layout.FormatNode {
				op.Data = []byte(layout.FormatVersion)
			}
			ops = append(ops, op)
		}
	}
	if len(ops) == 0 {
		s.register()
		return
	}
	s.repeatable(ops, s.setUpAgain)
}

func (s *session) path() string { return s.engine.layout.Sessions() + "/" + s.name }

func (s *session) register() {
	ops := []store.Op{
		{Kind: store.Create, Path: s.path(), Ephemeral: true},
		{Kind: store.Create, Path: s.path() + layout.BellSuffix, Ephemeral: true},
	}
	if shares := s.engine.layout.Shares; len(shares) > 0 {
		ops = append(ops, store.Op{
			Kind: store.Create, Path: s.path() + layout.SharesSuffix, Data: layout.Encode(shares), Ephemeral: true,
		})
	}
	s.repeatable(ops, func(err error) {
		if err != nil && !errors.Is(err, store.ErrNodeExists) {
			s.setUpAgain(err)
			return
		}
		s.findRivals(func(err error) {
			if err != nil {
				s.setUpAgain(err)
				return
			}
			s.registered, s.stale, s.lastWrite = true, false, s.loop.Now()
			s.yieldToRivals()
			s.listenForQuestions()
			s.lane.touch()
			s.engine.reviewHealth()
		})
	})
}

// makePath creates a persistent znode and its missing ancestors.
func (s *session) makePath(target string, data []byte, done func(error)) {
	s.repeatable([]store.Op{{Kind: store.Create, Path: target, Data: data}}, func(err error) {
		switch {
		case errors.Is(err, store.ErrNodeExists):
			done(nil)
		case errors.Is(err, store.ErrNoNode):
			s.makePath(path.Dir(target), nil, func(err error) {
				if err != nil {
					done(err)
					return
				}
				s.makePath(target, data, done)
			})
		default:
			done(err)
		}
	})
}
