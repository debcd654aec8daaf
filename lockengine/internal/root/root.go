// Package root gets a new session ready: it makes what is missing under the root, checks its format,
// keeps tokens from falling, and registers the session there.
package root

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/lockbroker/lockbroker/lockengine/internal/commit"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// Root is the root as one session knows it.
type Root struct {
	s      *session.Session
	reader session.Reader
	layout layout.Layout
	// floor returns a token that every new one must exceed.
	floor   func() int64
	done    func()
	secrets layout.Secrets

	format        layout.Format
	formatVersion int32
	signer        layout.Signer
	rivals        []*rival
	waited        bool
}

// New returns a root that Enter has yet to read.
func New(s *session.Session, l layout.Layout, secrets layout.Secrets, floor func() int64) *Root {
	return &Root{s: s, reader: s.For(session.Locks), layout: l, secrets: secrets, floor: floor}
}

// Layout is the engine's.
func (r *Root) Layout() layout.Layout { return r.layout }

// Format is fixed once Enter is done.
func (r *Root) Format() layout.Format { return r.format }

// Signer has the key that all of the root's brokers share, once Enter is done.
func (r *Root) Signer() layout.Signer { return r.signer }

// Fences returns the paths of the session's fence znodes.
func (r *Root) Fences() (fences [commit.Lanes]string) {
	for i := range fences {
		if fences[i] = r.layout.Session(r.s.ID()); i > 0 {
			fences[i] += "." + strconv.Itoa(i)
		}
	}
	return fences
}

// Cost is the part of the session's budget that registering takes.
func (r *Root) Cost() (bytes int) {
	for _, op := range r.registration() {
		bytes += store.PathBytes(op.Path)
	}
	return bytes
}

// Enter goes on trying until the session is registered, and then posts done.
func (r *Root) Enter(done func()) {
	r.done = done
	r.readFormat()
}

// startOver does so at once if another session got there first.
func (r *Root) startOver(err error) {
	if err == nil || errors.Is(err, store.ErrNodeExists) || errors.Is(err, store.ErrBadVersion) {
		r.readFormat()
		return
	}
	r.wait(fmt.Errorf("cannot use %s: %w", r.layout.Root, err))
}

func (r *Root) wait(problem error) {
	r.waited = true
	r.s.Retry(problem, r.readFormat)
}

func (r *Root) readFormat() {
	r.reader.Get(r.layout.Format(), func(node store.Node, err error) {
		found := err == nil
		if found {
			r.formatVersion = node.Stat.Version
			r.format, err = layout.ParseFormat(node.Data)
		}
		if err = session.UnlessMissing(err); err != nil {
			r.startOver(err)
			return
		}
		// In this order, a new format cannot be seen without its quarantine.
		r.reader.Children(r.layout.Root, func(present []string, err error) {
			switch missing := r.missing(present); {
			case err != nil || (!found && len(missing) == 0):
				r.startOver(err)
			case len(missing) > 0:
				r.fill(missing)
			case slices.Contains(present, layout.QuarantineNode):
				r.sitOutQuarantine()
			default:
				r.readKey()
			}
		})
	})
}

func (r *Root) readKey() {
	r.reader.Get(r.layout.Root+"/"+layout.KeyNode, func(node store.Node, err error) {
		if err == nil && len(node.Data) != layout.KeyLength {
			err = errors.New("its key has been changed: delete that znode")
		}
		if err != nil {
			r.startOver(err)
			return
		}
		r.signer = layout.NewSigner(node.Data)
		r.checkTokens()
	})
}

func (r *Root) missing(present []string) (ops []store.Op) {
	for _, child := range layout.RootChildren() {
		if !slices.Contains(present, child) {
			op := store.Op{Kind: store.Create, Path: r.layout.Root + "/" + child}
			switch child {
			case layout.FormatNode:
				op.Data = layout.Format{}.Bytes()
			case layout.KeyNode:
				op.Data = r.secrets.Key()
			}
			ops = append(ops, op)
		}
	}
	return ops
}

func (r *Root) fill(missing []store.Op) {
	r.s.Repeatable(missing, func(_ []store.Result, err error) {
		if errors.Is(err, store.ErrNoNode) {
			r.s.MakePath(r.layout.Root, nil, r.startOver)
			return
		}
		r.startOver(err)
	})
}

func (r *Root) registration() (ops []store.Op) {
	own := r.layout.Session(r.s.ID())
	for _, fence := range r.Fences() {
		ops = append(ops, store.Op{Kind: store.Create, Path: fence, Data: commit.FenceData, Ephemeral: true})
	}
	ops = append(ops, store.Op{Kind: store.Create, Path: own + layout.BellSuffix, Ephemeral: true})
	if shares := r.layout.Shares; len(shares) > 0 {
		ops = append(ops, store.Op{Kind: store.Create, Path: own + layout.SharesSuffix, Data: layout.Encode(shares), Ephemeral: true})
	}
	return ops
}

// register fails if the format has changed since it was read, and makes such a change fail in turn.
func (r *Root) register() {
	ops := append([]store.Op{
		{Kind: store.Check, Path: r.layout.Format(), Version: r.formatVersion},
		{Kind: store.SetData, Path: r.layout.Sessions(), Version: store.AnyVersion},
	}, r.registration()...)
	r.s.Repeatable(ops, func(_ []store.Result, err error) {
		if err != nil && !errors.Is(err, store.ErrNodeExists) {
			r.startOver(err)
			return
		}
		r.findRivals(func(err error) {
			switch {
			case err != nil:
				r.startOver(err)
			case r.waited: // its handshake is too old to prove it alive, as a new session's does at once
				r.s.Close(r.s.Outage(), func() {})
			default:
				r.s.Soon(r.done)
			}
		})
	})
}
