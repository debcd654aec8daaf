package zkstore

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-zookeeper/zk"

	"github.com/lockbroker/lockbroker/lockengine/store"
	"github.com/lockbroker/lockbroker/lockengine/store/link"
)

// These are upper bounds on what the encoding adds to paths and data, with the open ACL.
const (
	requestOverhead = 17
	opOverhead      = 48
)

func (found *survey) checkSize(call *link.Call) error {
	perOp := opOverhead
	for _, entry := range found.closedACL {
		perOp += len(entry.Scheme) + len(entry.ID) + 12
	}
	size := requestOverhead + len(call.Path)
	if size > found.maxRequest {
		return found.tooLarge()
	}
	for i := range call.Ops {
		if size += perOp + len(call.Ops[i].Path) + len(call.Ops[i].Data); size > found.maxRequest {
			return &store.OpError{Index: i, Err: found.tooLarge()}
		}
	}
	return nil
}

func (found *survey) tooLarge() error {
	return fmt.Errorf("%w: it is over %d bytes, so ask for fewer names at once, or raise jute.maxbuffer", store.ErrTooLarge, found.maxRequest)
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

func (r *request) fill(ops []store.Op, s *session) {
	clear(r.slots)
	r.ops = r.ops[:0]
	r.slots = slices.Grow(r.slots[:0], len(ops))[:len(ops)]
	for i := range ops {
		r.ops = append(r.ops, r.slots[i].fill(&ops[i], s))
	}
}

func (s *slot) fill(op *store.Op, owner *session) any {
	switch op.Kind {
	case store.Create:
		s.create = zk.CreateRequest{Path: op.Path, Data: op.Data, Acl: openACL}
		if owner.config.isPrivate(op.Path) {
			s.create.Acl = owner.survey.closedACL
		}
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

// perform blocks until the library has an outcome.
func (s *session) perform(call *link.Call, r *request) link.Reply {
	var (
		reply link.Reply
		stat  *zk.Stat
		err   error
	)
	switch call.Method {
	case link.Multi:
		return s.multi(r)
	case link.Get:
		reply.Node.Data, stat, err = s.conn.Get(mark(call.Path, call.Watch))
	case link.Children:
		reply.Children, _, err = s.conn.Children(mark(call.Path, call.Watch))
	}
	if err != nil {
		return link.Reply{Err: translate(err)}
	}
	reply.Node.Stat = statOf(stat)
	return reply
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
		return link.Reply{Err: translate(err)}
	}
	return link.Reply{Err: &store.OpError{Index: guilty, Err: translate(responses[guilty].Error)}}
}

func statOf(stat *zk.Stat) store.Stat {
	if stat == nil {
		return store.Stat{}
	}
	return store.Stat{
		Czxid: stat.Czxid, Mzxid: stat.Mzxid, Ctime: stat.Ctime, Mtime: stat.Mtime, Owner: stat.EphemeralOwner,
		Pzxid: stat.Pzxid, Version: stat.Version, Cversion: stat.Cversion, NumChildren: stat.NumChildren,
	}
}
