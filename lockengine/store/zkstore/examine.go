package zkstore

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/store"
)

const trialWrites = 9

var errOtherEnsemble = errors.New("it does not see a znode that was made through another server, so they are not " +
	"one ensemble, and would grant a lock twice: list the servers of only one in --zookeeper")

// ServerReport is what Examine found at one address of a server.
type ServerReport struct {
	Server, Address string
	// Err is why it gave no session. If Rejected, it was reached.
	Err      error
	Rejected bool
	// Told has what the commands srvr and conf say, as far as the server allows them.
	Told map[string]string
	store.Handshake
	// WriteTime is the median of a few writes.
	WriteTime time.Duration
	WriteErr  error

	target target
}

// RootReport is what Examine found at Config.Private.
type RootReport struct {
	// Exists is false for a root that a broker has yet to make. If Orphan, its parent is missing too.
	Exists, Orphan bool
	// ACL is the root's, or the one that it would get.
	ACL  string
	Open bool
	// Data is that of the child that was asked for, or nil if it is missing.
	Data []byte
	// Zxid is that of a write.
	Zxid int64
	// Quota and Usage are in ZooKeeper's words, if the root or an ancestor has a quota.
	Quota, Usage string
	// Err is why a session could not use it.
	Err error
}

// Examine tries every server, and then Config.Private. It leaves nothing behind, and what it makes
// meanwhile is one ephemeral znode there. The root's report is nil if no server gave a session.
func (z *Store) Examine(ctx context.Context, child string) (servers []*ServerReport, root *RootReport) {
	c := &z.config
	var tries sync.WaitGroup
	for _, server := range c.Servers {
		host, port, _ := net.SplitHostPort(server)
		addresses, err := c.lookupHost(ctx, host)
		if err != nil {
			servers = append(servers, &ServerReport{Server: server, Err: err})
		}
		for _, address := range addresses {
			address = net.JoinHostPort(address, port)
			r := &ServerReport{Server: server, Address: address, target: target{host, address, max(c.SessionTimeout/5, minAttempt)}}
			servers = append(servers, r)
			tries.Go(func() { c.examineServer(ctx, r) })
		}
	}
	tries.Wait()
	reached := slices.DeleteFunc(slices.Clone(servers), func(r *ServerReport) bool { return r.Err != nil })
	if len(reached) == 0 {
		return servers, nil
	}
	root = &RootReport{}
	_, err := c.visit(ctx, reached[0].target, c.SessionTimeout, func(w *wire) error {
		scratch := c.examineRoot(w, child, root)
		for _, r := range reached {
			_, r.WriteErr = c.visit(ctx, r.target, c.SessionTimeout, func(other *wire) error { return other.timeWrites(scratch, r) })
			if _, err := w.call(opPing); err != nil { // scratch may have gone with the session
				r.WriteErr = explain(err)
			}
		}
		root.Zxid = w.zxid
		return nil
	})
	root.Err = cmp.Or(root.Err, err)
	return servers, root
}

func (c *Config) examineServer(ctx context.Context, r *ServerReport) {
	r.Told = map[string]string{}
	for _, command := range []string{"srvr", "conf"} {
		for line := range strings.Lines(c.ask(ctx, r.target, command)) {
			if at := strings.IndexAny(line, ":="); at > 0 {
				r.Told[line[:at]] = strings.TrimSpace(line[at+1:])
			}
		}
	}
	found, err := c.measure(ctx, r.target)
	if _, r.Rejected = errors.AsType[rejection](err); err != nil {
		r.Err = err
		return
	}
	r.Handshake = found.handshake(found.sample)
}

// ask sends a four-letter command.
func (c *Config) ask(ctx context.Context, to target, command string) string {
	ctx, cancel := context.WithTimeout(ctx, minAttempt)
	defer cancel()
	w, err := c.openWire(ctx, to)
	if err != nil {
		return ""
	}
	context.AfterFunc(ctx, func() { _ = w.raw.Close() })
	_, _ = io.WriteString(w, command)
	answer, _ := io.ReadAll(io.LimitReader(w, maxReplyBytes))
	_ = w.raw.Close()
	return string(answer)
}

// examineRoot returns a znode that every server of the ensemble must see.
func (c *Config) examineRoot(w *wire, child string, r *RootReport) (scratch string) {
	for at := c.Private; at != "/" && r.Quota == ""; at = path.Dir(at) {
		limits, _ := w.get("/zookeeper/quota" + at + "/zookeeper_limits")
		usage, _ := w.get("/zookeeper/quota" + at + "/zookeeper_stats")
		r.Quota, r.Usage = string(limits), string(usage)
	}
	acl, err := w.acl(c.Private)
	if r.Exists = !errors.Is(err, store.ErrNoNode); r.Exists {
		r.ACL, r.Open = describe(acl), isOpen(acl)
		data, readErr := w.get(c.Private + "/" + child)
		if readErr == nil {
			r.Data = data
		} else if !errors.Is(readErr, store.ErrNoNode) {
			err = cmp.Or(err, readErr)
		}
		if r.Err = cmp.Or(err, c.checkClosed(acl)); r.Err != nil {
			return "/"
		}
	}
	acl = openACL
	if c.hasCredentials() {
		acl = ownACL
	}
	scratch, err = w.scratch(c.Private, acl)
	if r.Orphan = errors.Is(err, store.ErrNoNode); err != nil {
		if !r.Orphan {
			r.Err = err
		}
		return "/"
	}
	if !r.Exists {
		acl, r.Err = w.acl(scratch)
		r.ACL, r.Open = describe(withoutCertificates(acl)), isOpen(acl)
	}
	return scratch
}

// timeWrites sends Multis that only check a znode. They are logged and voted on like any write.
func (w *wire) timeWrites(subject string, r *ServerReport) error {
	var times []time.Duration
	for range trialWrites {
		start := time.Now()
		// Each operation has its type, whether it is the end, and an error.
		reply, err := w.call(opMulti, opCheck, false, int32(-1), subject, store.AnyVersion, int32(-1), true, int32(-1))
		if reply.take(4 + 1); errors.Is(code(number[int32](&reply)), store.ErrNoNode) {
			return errOtherEnsemble
		} else if err != nil {
			return err
		}
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	r.WriteTime = times[len(times)/2]
	return nil
}
