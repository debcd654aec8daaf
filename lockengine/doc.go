// Package lockengine takes locks in ZooKeeper on behalf of many clients.
//
// It does no I/O and starts no goroutine. Everything runs as tasks of one loop.Loop, and all of its
// methods must be called from such a task.
//
// The parts, from the top down:
//
//   - An Engine is a pool of sessions. Sessions know nothing of each other: two of one broker
//     cooperate through ZooKeeper just as two brokers do.
//   - A Request is one client's wish for a lock, and then its hold.
//   - A claim is the znodes that stand for a fair request, or for one turn of unfair ones.
//   - A queue is what a session knows of one name's directory. fair.go decides from it who holds,
//     for every kind of lock. unfair.go races for the gate and passes a turn around.
//   - The lane commits the writes of all claims in shared Multis, and finds out what became of a
//     Multi whose reply was lost. Its writes are also the proof that the session lives.
//   - gather.go and solitude.go only save work: the one makes Multis fuller, the other joins smaller.
//
// Two rules carry the safety of all of it. A queue's view may list znodes that are gone, but for
// an entry that is marked seen it misses none ahead. And a znode stays until its client has sent
// an explicit release or every promise made for it has run out.
package lockengine
