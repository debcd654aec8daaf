// Package recipe decides who holds a lock. fair.go and unfair.go each have a whole recipe, in terms of
// the verbs of package queue. busy.go says when a request that cannot wait is turned away.
package recipe

import (
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/queue"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
)

// Client is whom a recipe works for. It is called in tasks of their own.
type Client interface {
	// Placed reports that the request has been taken up.
	Placed()
	// Queued gives a position, or 0 under the unfair policy.
	Queued(position int)
	// Foremost reports an unfair wait that has lasted, and is the next to have its session's turn.
	Foremost()
	// Cleared reports that the lock is the client's.
	Cleared(Hold)
	// Busy answers GiveUp.
	Busy(*queue.Queue)
	// Broke reports that the request is of no more use. The client still decides when it leaves.
	Broke(*fault.Error)
	// HandedOn may follow Release, before Gone.
	HandedOn()
	// Gone follows Release and Withdraw, once the request has left nothing behind.
	Gone()
}

// Lock is one request's way through a recipe.
type Lock interface {
	// Release ends it on the client's word that it has stopped using the lock and will never resume.
	Release()
	// Withdraw ends it without that word. The client may hold the lock through another broker by now.
	Withdraw()
	// Stands reports whether ZooKeeper may have a znode for it.
	Stands() bool
}

// Wish is what a request asks of a recipe.
type Wish struct {
	// Znode has a Kind, an ID and an Attempt.
	Znode  layout.Znode
	Record layout.Record
	// Identity is who asks, and Secret is what a grant reveals of the record's seal.
	Identity string
	Secret   [layout.SecretLength]byte
}

// Hold is a lock that has been cleared.
type Hold struct {
	Claim  *queue.Claim
	Secret [layout.SecretLength]byte
	// Pass is which of an unfair turn's grants it is.
	Pass int64
}

// Token is the fencing token for one of the claim's places.
func (h Hold) Token(p *queue.Place) int64 { return p.Token() + h.Pass }

// Book has the recipes of one session.
type Book struct {
	s          *session.Session
	table      *queue.Table
	secrets    layout.Secrets
	contenders map[*queue.Queue]*contender
}

// NewBook returns a book whose table must report changes to Wake.
func NewBook(s *session.Session, table *queue.Table, secrets layout.Secrets) *Book {
	return &Book{s: s, table: table, secrets: secrets, contenders: map[*queue.Queue]*contender{}}
}

// HolderAt returns the client that an admitted place holds the lock for, or nil.
func HolderAt(p *queue.Place) (Client, Hold) {
	f := fairOf(p)
	if c, isTurn := f.client.(*contender); !isTurn {
		return f.client, f.Hold()
	} else if c.holder != nil {
		return c.holder.client, c.hold
	}
	return nil, Hold{}
}

// unheard is the client of a waiter that has been abandoned, of which only its end is reported.
type unheard struct{ Client }

func (unheard) HandedOn() {}
func (unheard) Gone()     {}
