// Package store is the part of ZooKeeper that the lock engine uses.
//
// Every method is called on the engine's loop and returns at once. Every callback runs on that
// loop, in a later task. Calls that are in flight together may be served and answered in any order,
// but a call sees at least what calls answered before it was made have written or seen. A
// watch that a change fires does so before any call that saw the change is answered.
package store

import (
	"errors"
	"fmt"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// Store opens sessions.
type Store interface {
	// Open starts a session, and keeps connecting and reconnecting until the session is over.
	Open(l loop.Loop, listener Listener) Session
}

// Listener hears of a session's connection.
type Listener interface {
	// Connected reports the first handshake and each later one.
	Connected(Handshake)
	// Disconnected reports a broken connection or a failed attempt at one. It comes before the
	// ErrDisconnected of any call and the Changed of any watch that the break causes.
	Disconnected(cause error)
	// Expired reports that the server has ended the session. No callback of any kind follows.
	Expired()
}

// Handshake describes a new connection.
type Handshake struct {
	SessionID int64
	// Timeout is what the server granted, which may not be what was asked for.
	Timeout time.Duration
	// SentAt is no later than the moment when the handshake was sent.
	SentAt loop.Time
	// MaxRequest is a size, in bytes, that the server is known to read. Zero means DefaultMaxRequest.
	MaxRequest int
	// Observers means that the server may be an observer, which may reach the leader through a follower.
	Observers bool
	// MinTimeout is the shortest timeout that the server grants, or zero if that is not known.
	MinTimeout time.Duration
}

// DefaultMaxRequest is ZooKeeper's default jute.maxbuffer. That setting bounds a request, and also the
// transactions that a server can read back from its own log.
const DefaultMaxRequest = 1<<20 - 1

// SessionName is how a session appears in logs and in the names of znodes.
func SessionName(id int64) string { return fmt.Sprintf("%016x", uint64(id)) }

// Session is one ZooKeeper session, and never silently another.
//
// Each call is answered exactly once, in bounded time, unless the session is over first. A call
// that succeeds was sent and answered on the connection that was up when it was made, and no
// Disconnected came in between.
type Session interface {
	// Multi applies all of ops or none. If one is refused, the error is an *OpError. After any
	// other error the outcome is unknown, and the Multi may even commit later.
	Multi(ops []Op, done func([]Result, error))
	// Get reads a znode.
	Get(path string, done func(Node, error))
	// Children lists a znode's children, in no order.
	Children(path string, done func([]string, error))
	// Watch is Get and, if that succeeds, one later call of fired. Watches of one path share one
	// watch on the server. After cancel, neither callback runs.
	Watch(path string, done func(Node, error), fired func(Event)) (cancel func())
	// WatchChildren is to Children what Watch is to Get. Its event is always Changed.
	WatchChildren(path string, done func([]string, error), fired func(Event)) (cancel func())
	// Close ends the session, which deletes its ephemeral znodes at once if the server can be
	// reached. The only callback that follows is done.
	Close(done func())
	// Abandon drops the connection and leaves the session to expire. No callback follows.
	Abandon()
}

// Event is why a watch fired.
type Event int

const (
	// Changed means that anything may have happened, or nothing: read again. Every watch fires
	// with it when the connection breaks.
	Changed Event = iota
	// Deleted means that the znode which was read is gone, and that its data was not set first.
	Deleted
)

// OpKind is what an Op does.
type OpKind int

// The operations of a Multi.
const (
	Create OpKind = iota
	Delete
	SetData
	Check
)

// AnyVersion matches every version of a znode.
const AnyVersion int32 = -1

// Op is one operation of a Multi.
type Op struct {
	Kind OpKind
	Path string
	// Data is for Create and SetData. Neither side changes it afterwards.
	Data []byte
	// Version is what Delete, SetData and Check expect.
	Version int32
	// Ephemeral and Sequential are for Create.
	Ephemeral, Sequential bool
}

// Deletion deletes a znode at any version.
func Deletion(path string) Op { return Op{Kind: Delete, Path: path, Version: AnyVersion} }

// PathBytes is what an ephemeral znode adds to the transaction that ends its session.
func PathBytes(path string) int { return 4 + len(path) }

// Result is the outcome of one Op.
type Result struct {
	// Path is what a Create made.
	Path string
	// Stat is a SetData's znode just after that operation.
	Stat Stat
}

// Node is a znode's content. Its data must not be changed.
type Node struct {
	Data []byte
	Stat Stat
}

// Stat is a znode's metadata.
type Stat struct {
	// Czxid and Mzxid are the transactions that created it and last set its data.
	Czxid, Mzxid int64
	// Ctime and Mtime are the times of those, in milliseconds since 1970.
	Ctime, Mtime int64
	// Pzxid is the last transaction to create or delete a child, or else Czxid.
	Pzxid int64
	// Owner is the session of an ephemeral znode.
	Owner int64
	// Version counts changes of its data, and Cversion those of its children.
	Version, Cversion int32
	NumChildren       int32
}

// What a call or an operation fails with. Any other refusal, such as one by an ACL, is the
// server's own error.
var (
	ErrNoNode     = errors.New("no such znode")
	ErrNodeExists = errors.New("the znode exists")
	ErrNotEmpty   = errors.New("the znode has children")
	ErrBadVersion = errors.New("the znode has another version")
	// ErrQuota refuses an operation that changes the number or the size of znodes. It goes by what has
	// been committed, so a deletion makes no room for a later operation of its own Multi.
	ErrQuota = errors.New("a hard quota is full")
	// ErrTooLarge refuses a call that is over Handshake.MaxRequest, without sending it.
	ErrTooLarge = errors.New("the request is too large")
	// ErrDisconnected fails every call that is made without a connection or is in flight when it
	// breaks. A Connected or an Expired follows when a server is reached.
	ErrDisconnected = errors.New("not connected to ZooKeeper")
)

// OpError says which operation made a Multi fail.
type OpError struct {
	Index int
	Err   error
}

func (e *OpError) Error() string { return e.Err.Error() }

func (e *OpError) Unwrap() error { return e.Err }
