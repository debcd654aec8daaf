// Package lockbroker is the Go client of lockbroker, a lock service in front of ZooKeeper.
//
// Make one [Client] per process and share it. [Client.Do] runs a function under a lock, and
// [Client.Acquire] returns a [Lease] to release later. A lease is kept alive in the background, and
// moves to another broker if its own fails. When it cannot be kept, its context ends before anyone
// else is granted the lock. A process can be paused between any check and the write that follows
// it, so pass [Lease.Token] to whatever the lock protects.
//
// [Client.Lead] keeps a candidate in an election, and package lockbrokertest starts a broker for a
// test.
//
// Failures are of type [*Error], and match one of [ErrBusy], [ErrLost], [ErrUnavailable] and their
// siblings under [errors.Is]. A call whose context ends returns the context's error.
package lockbroker
