// Package lockengine takes locks in ZooKeeper on behalf of many clients.
//
// It does no I/O and starts no goroutine. Everything runs as tasks of one loop.Loop, and all of its
// methods must be called from such a task.
//
// Imports point down this list only. A layer calls the ones below it, and hears from them only through
// tasks that they post, so nothing is entered in the middle of a step.
//
//	lockengine        The pool of sessions, and a Request from its start or resume to its end
//	internal/deadlock Waits that wait for each other
//	internal/inspect  Queries, check, revoke and repeated releases
//	internal/sweep    The deletion of unused directories
//	internal/recipe   Who holds: fair.go and unfair.go
//	internal/queue    A name's znodes, what is ahead of one, and whether that view is complete
//	internal/durable  Leases that need no session: renewing, releasing and ending them on time
//	internal/root     Registering a session, and the format of tokens
//	internal/commit   Group commit, lost replies, refusals and the session's budget
//	internal/session  The connection, its proof, and reads that retry
//
// Two rules carry the safety of all of it. A queue's view may list znodes that are gone, but for a
// place that is complete it misses none ahead. And a znode stays until its client has sent an
// explicit release or every promise made for it has run out.
package lockengine
