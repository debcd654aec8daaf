package session

import (
	"errors"
	"path"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/store"
)

// RetryDelay is the pause after ZooKeeper has refused a call for a reason of its own.
const RetryDelay = time.Second

// Later runs task after a delay, once there is a connection. If the session ends first, it never does.
func (s *Session) Later(delay time.Duration, task func()) {
	s.After(delay, func() { s.whenConnected(task) })
}

// Retry complains of a refusal, and runs task after RetryDelay.
func (s *Session) Retry(refusal error, task func()) {
	s.Complain(refusal)
	s.Later(RetryDelay, task)
}

func (s *Session) whenConnected(task func()) {
	if s.connected {
		task()
	} else if s.state != Over {
		s.onConnect = append(s.onConnect, task)
	}
}

// Once sends a Multi once. After an error that is no *store.OpError, its outcome is unknown.
func (s *Session) Once(ops []store.Op, done func([]store.Result, error)) { s.conn.Multi(ops, done) }

// Repeatable sends a Multi until it is answered. It must do no harm if it commits twice or late.
func (s *Session) Repeatable(ops []store.Op, done func([]store.Result, error)) {
	s.whenConnected(func() {
		s.conn.Multi(ops, func(results []store.Result, err error) {
			if errors.Is(err, store.ErrDisconnected) {
				s.Repeatable(ops, done)
				return
			}
			done(results, err)
		})
	})
}

// MakePath creates a persistent znode and its missing ancestors.
func (s *Session) MakePath(target string, data []byte, done func(error)) {
	s.Repeatable([]store.Op{{Kind: store.Create, Path: target, Data: data}}, func(_ []store.Result, err error) {
		switch {
		case errors.Is(err, store.ErrNodeExists):
			done(nil)
		case errors.Is(err, store.ErrNoNode):
			s.MakePath(path.Dir(target), nil, func(err error) {
				if err != nil {
					done(err)
					return
				}
				s.MakePath(target, data, done)
			})
		default:
			done(err)
		}
	})
}
