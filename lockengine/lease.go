package lockengine

import (
	"time"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// Lease is a request as its client steers it, from its start to its end.
type Lease interface {
	// Durable reports that the lease needs no session, and is not lost before its znodes have gone.
	Durable() bool
	// Renew takes a heartbeat. Unless it can be answered now, Client.Renewed follows.
	Renew() (answerNow bool)
	// Promise undertakes that nobody else is granted the lock before the time that it returns, which
	// is ttl after from if that can be done.
	Promise(from loop.Time, ttl time.Duration) loop.Time
	// PromisedUntil is when the last promise ends.
	PromisedUntil() loop.Time
	// Shorten cuts the promises made so far to span from now, on the client's word that it has done so.
	Shorten(span time.Duration)
	// Downgrade turns an exclusive hold into a shared one.
	Downgrade() *Error
	// CutOff reports that the broker has had no word from ZooKeeper for a while, and cannot promise ttl.
	// Another may do better.
	CutOff(ttl time.Duration) bool
	// Progressing reports that a resume waits its turn on a broker that is getting work done.
	Progressing() bool

	// Release ends it on the client's word that it has stopped using the lock and will never resume.
	// Client.Released follows.
	Release()
	// Drop ends it without that word, and calls the client no more. The znodes stay until the promises
	// have run out.
	Drop()
	// Forfeit is Drop for a client that is known to have stopped using the lock.
	Forfeit()
	// Detach says that the client cannot hear for now. It reports whether there is nothing to keep for a
	// resume, so that the lease should be dropped.
	Detach() (forGood bool)
}

// Client hears what becomes of a Lease. It is never called in the middle of a step, its own or the
// engine's, and so may call the lease back.
type Client interface {
	// Queued gives a position, or 0 under the unfair policy. The bookmark may be nil.
	Queued(position int, bookmark []byte)
	// Became gives the durable lease that takes the place of a request.
	Became(Lease)
	Granted(Grant)
	Renewed()
	Downgraded()
	// Failed ends a wait, or reports that a held lock is lost. The znodes stay until Release, or
	// until the promises have run out. With Busy comes the lock's state, if it could be read.
	Failed(*Error, *State)
	// Released answers Release. With an error, it is not known whether the lock is free.
	Released(*Error)
}

// Grant describes a granted request.
type Grant struct {
	// Tokens has one for each name.
	Tokens []int64
	// Ticket is set for a resumable request, and Bookmark may be.
	Ticket, Bookmark []byte
	// Handle is set for a durable lease.
	Handle       *layout.Handle
	CanDowngrade bool
}

type nobody struct{}

func (nobody) Queued(int, []byte)    {}
func (nobody) Became(Lease)          {}
func (nobody) Granted(Grant)         {}
func (nobody) Renewed()              {}
func (nobody) Downgraded()           {}
func (nobody) Failed(*Error, *State) {}
func (nobody) Released(*Error)       {}
