// Package link builds a store.Session on a transport that only carries calls and notifications.
//
// It holds the rules that every store shares: which calls fail when a connection breaks, how
// callers share a read or a watch, and when a deletion is certain. All of it runs on the session's loop.
package link

import "github.com/lockbroker/lockbroker/lockengine/store"

// Transport reaches a server. It reports back through the methods of Session, in later tasks.
//
// A notification must be reported before any answer that the server sent after it. Answers may be
// reported late and in any order.
type Transport interface {
	// Send is called only between Session.Up and Session.Down. The call's Ops are valid only until
	// it returns.
	Send(*Call)
	// Close ends the session, and calls done in a later task.
	Close(done func())
	// Abandon frees the transport without a word to the server. It also follows Session.Expire.
	Abandon()
}

// Method is what a Call asks for.
type Method uint8

// The calls of a store.Session.
const (
	Multi Method = iota
	Get
	Children
)

// Call is a request on its way.
type Call struct {
	Method Method
	// Ops is for Multi.
	Ops []store.Op
	// Path and Watch are for reads. A read that fails sets no watch.
	Path  string
	Watch bool

	multiDone  func([]store.Result, error)
	readDone   func(Reply)
	prev, next *Call // nil unless the call awaits its answer
}

// Reply answers a Call.
type Reply struct {
	Results  []store.Result
	Node     store.Node
	Children []string
	Err      error
}

// Change is what a server's notification says happened to a znode.
type Change uint8

// DataSet fires the watch of a Get, ChildrenChanged that of a Children, and NodeDeleted both.
const (
	DataSet Change = iota
	ChildrenChanged
	NodeDeleted
)

// Fires reports whether the change fires the watch that a read by method has set.
func (c Change) Fires(method Method) bool {
	return c == NodeDeleted || (c == DataSet) == (method == Get)
}

func (c *Call) finish(reply Reply) {
	if c.Method == Multi {
		c.multiDone(reply.Results, reply.Err)
		return
	}
	c.readDone(reply)
}
