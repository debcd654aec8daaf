package zkstore

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/lockbroker/lockbroker/lockengine/store"
	"github.com/lockbroker/lockbroker/lockengine/store/link"
)

const (
	// maxRequestBytes is the server's default jute.maxbuffer. It drops the connection past that.
	maxRequestBytes = 1<<20 - 1
	// These are upper bounds on what the encoding adds to paths and data.
	requestOverhead = 17
	opOverhead      = 48
)

// ErrTooLarge refuses a call that would make the server drop the connection.
var ErrTooLarge = fmt.Errorf("the request is over ZooKeeper's limit of %d bytes", maxRequestBytes)

// authenticate stands for the call that sends Config.Digest.
var authenticate = &link.Call{}

func checkSize(call *link.Call) error {
	size := requestOverhead + len(call.Path)
	if size > maxRequestBytes {
		return ErrTooLarge
	}
	for i := range call.Ops {
		if size += opOverhead + len(call.Ops[i].Path) + len(call.Ops[i].Data); size > maxRequestBytes {
			return &store.OpError{Index: i, Err: ErrTooLarge}
		}
	}
	return nil
}

// request is a Multi in the library's types. It is reused, so that a batch allocates nothing here.
type request struct {
	ops   []any
	slots []slot
}

type slot struct {
	create  zk.CreateRequest
	setData zk.SetDataRequest
	delete  zk.DeleteRequest
	check   zk.CheckVersionRequest
}

func (r *request) fill(ops []store.Op, config *Config) {
	clear(r.slots)
	r.ops = r.ops[:0]
	r.slots = slices.Grow(r.slots[:0], len(ops))[:len(ops)]
	for i := range ops {
		r.ops = append(r.ops, r.slots[i].fill(&ops[i], config))
	}
}

func (s *slot) fill(op *store.Op, config *Config) any {
	switch op.Kind {
	case store.Create:
		s.create = zk.CreateRequest{Path: op.Path, Data: op.Data, Acl: config.aclFor(op.Path)}
		if op.Ephemeral {
			s.create.Flags |= zk.FlagEphemeral
		}
		if op.Sequential {
			s.create.Flags |= zk.FlagSequence
		}
		return &s.create
	case store.SetData:
		s.setData = zk.SetDataRequest{Path: op.Path, Data: op.Data, Version: op.Version}
		return &s.setData
	case store.Delete:
		s.delete = zk.DeleteRequest{Path: op.Path, Version: op.Version}
		return &s.delete
	case store.Check:
		s.check = zk.CheckVersionRequest{Path: op.Path, Version: op.Version}
	}
	return &s.check
}

// perform blocks until the library has an outcome. Watches are heard of through onEvent, so their
// channels are left unread.
func (s *session) perform(call *link.Call, r *request) link.Reply {
	var (
		reply link.Reply
		stat  *zk.Stat
		err   error
	)
	if call.Watch {
		// The library looks for old watches after the first handshake too, with the data race that
		// awaitSetWatches describes. It gives no sign of having looked, so let it find none.
		time.Sleep(time.Until(s.watchesFrom))
	}
	switch {
	case call == authenticate:
		err = s.addAuth()
	case call.Method == link.Multi:
		return s.multi(r)
	case call.Method == link.Get && call.Watch:
		reply.Node.Data, stat, _, err = s.conn.GetW(call.Path)
	case call.Method == link.Get:
		reply.Node.Data, stat, err = s.conn.Get(call.Path)
	case call.Watch:
		reply.Children, _, _, err = s.conn.ChildrenW(call.Path)
	default:
		reply.Children, _, err = s.conn.Children(call.Path)
	}
	if err != nil {
		return link.Reply{Err: translate(err)}
	}
	reply.Node.Stat = statOf(stat)
	return reply
}

func (s *session) addAuth() error {
	if err := s.conn.AddAuth("digest", []byte(s.config.Digest)); err != nil || s.config.Private == "" {
		return err
	}
	acl, _, err := s.conn.GetACL(s.config.Private)
	if slices.ContainsFunc(acl, func(entry zk.ACL) bool { return entry.Scheme == "world" && entry.Perms&^zk.PermRead != 0 }) {
		return fmt.Errorf("anyone may change %s, so the digest would protect nothing: use a new root, or set its ACL", s.config.Private)
	}
	if errors.Is(err, zk.ErrNoNode) {
		return nil
	}
	return err
}

func (s *session) multi(r *request) link.Reply {
	responses, err := s.conn.Multi(r.ops...)
	if err == nil {
		results := make([]store.Result, len(responses))
		for i, response := range responses {
			results[i] = store.Result{Path: response.String, Stat: statOf(response.Stat)}
		}
		return link.Reply{Results: results}
	}
	if errors.Is(err, zk.ErrConnectionClosed) {
		*r = request{} // The library may still be reading it.
	}
	// Operations before the guilty one report no error, and those after it a generic one.
	guilty := slices.IndexFunc(responses, func(r zk.MultiResponse) bool { return r.Error != nil })
	if guilty < 0 {
		return link.Reply{Err: err}
	}
	return link.Reply{Err: &store.OpError{Index: guilty, Err: translate(responses[guilty].Error)}}
}

func statOf(stat *zk.Stat) store.Stat {
	if stat == nil {
		return store.Stat{}
	}
	return store.Stat{
		Czxid: stat.Czxid, Mzxid: stat.Mzxid, Ctime: stat.Ctime, Mtime: stat.Mtime, Owner: stat.EphemeralOwner,
		Version: stat.Version, Cversion: stat.Cversion, NumChildren: stat.NumChildren,
	}
}

var refusals = map[error]error{
	zk.ErrNoNode:     store.ErrNoNode,
	zk.ErrNodeExists: store.ErrNodeExists,
	zk.ErrNotEmpty:   store.ErrNotEmpty,
	zk.ErrBadVersion: store.ErrBadVersion,
}

func translate(err error) error {
	if refusal, ok := refusals[err]; ok {
		return refusal
	}
	return err
}

var connectionErrors = []error{
	zk.ErrConnectionClosed, zk.ErrClosing, zk.ErrNoServer, zk.ErrSessionExpired, zk.ErrSessionMoved,
}

// breaksConnection reports whether err is about the connection or the session, and not the call.
func breaksConnection(err error) bool {
	return err != nil && slices.ContainsFunc(connectionErrors, func(known error) bool { return errors.Is(err, known) })
}
