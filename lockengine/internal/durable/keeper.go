// Package durable keeps the leases that need no session. Each is a persistent znode in the usual queue,
// which carries its ttl. A renewal changes its version, and any broker may delete it, at that version,
// once it has certainly been unchanged for that long.
//
// A promise counts from before its write was sent, and the ttl from after it was committed. So no
// promise outlasts its znode, and a count that starts late is safe.
package durable

import (
	"cmp"
	"errors"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/commit"
	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/root"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

const (
	// firstLook is when a broker first checks that a lease which it wrote is still its own to end. Each
	// later look comes twice as late.
	firstLook = 30 * time.Second
	// patience is how soon a call notices that its session has ended under it.
	patience = 5 * time.Second
)

// Access is a session to work through.
type Access struct {
	Session   *session.Session
	Committer *commit.Committer
	Root      *root.Root
}

// Config is what a Keeper needs from its broker.
type Config struct {
	Loop loop.Loop
	// Access returns a session that is working.
	Access func() (Access, *fault.Error)
	// Deleted hears of each znode that has gone. A founder was its directory's first, and has only just gone.
	Deleted func(dir layout.Dir, founder bool)
	// Lapsed hears of those whose holders had neither released them nor been revoked.
	Lapsed func(*Hold)
}

// Hold describes a lease that has ended.
type Hold struct {
	Name, Owner string
	Token       int64
	For         time.Duration
}

// Keeper ends the leases that its broker has last written or seen, on time.
type Keeper struct {
	Config
	history history
	known   map[string]*znode
	// changes has, by ID, a lease's change that is under way and then those that wait for it.
	changes map[string][]*change
}

// znode is one of a lease's znodes, as it was last written or read.
type znode struct {
	layout.Znode
	dir     layout.Dir
	record  layout.Record
	version int32
	stamp   int64
	// It had been written by writtenBy, and first made by bornBy.
	writtenBy, bornBy loop.Time
	alarm             loop.Alarm
	// twinless is set if an outsider has deleted its twin.
	twinless bool
}

func (z *znode) path() string { return z.dir.Child(z.Name) }

// minHoldEnds and ends are late, if anything.
func (z *znode) minHoldEnds() loop.Time { return z.bornBy + z.record.MinHold.Duration() }

func (z *znode) ends() loop.Time { return max(z.writtenBy+z.record.TTL.Duration(), z.minHoldEnds()) }

// New returns a keeper that knows no lease.
func New(config Config) *Keeper {
	return &Keeper{Config: config, known: map[string]*znode{}, changes: map[string][]*change{}}
}

// Len counts the znodes that the keeper follows.
func (k *Keeper) Len() int { return len(k.known) }

// Saw takes each of the broker's own commits.
func (k *Keeper) Saw(format layout.Format, multi store.Stat) {
	now := k.Loop.Now()
	k.history.saw(format.Token(multi.Mzxid), now)
	k.history.wall, k.history.wallAt = time.Duration(multi.Mtime)*time.Millisecond, now
}

// heldFor is the longer of what ZooKeeper's clock says, and of what this broker has seen for itself.
func (k *Keeper) heldFor(z *znode) time.Duration {
	now := k.Loop.Now()
	return max(now-z.bornBy, k.history.wall+now-k.history.wallAt-time.Duration(z.record.Granted)*time.Millisecond)
}

func (k *Keeper) holdOf(z *znode) *Hold {
	return &Hold{Name: z.dir.Name, Owner: z.record.Owner, Token: z.record.Token, For: k.heldFor(z)}
}

// Follow takes a znode that has just been read or written, and returns at most how long it lasts.
func (k *Keeper) Follow(format layout.Format, dir layout.Dir, z layout.Znode, node store.Node) time.Duration {
	return max(k.follow(format, dir, z, node).ends()-k.Loop.Now(), 0)
}

func (k *Keeper) follow(format layout.Format, dir layout.Dir, z layout.Znode, node store.Node) *znode {
	record, spoilt := layout.Decode[layout.Record](node.Data)
	if spoilt != nil { // there is no telling what was promised, so only its holder or an operator frees it
		record.TTL = layout.MillisOf(100 * 365 * 24 * time.Hour)
	}
	return k.followRecord(format, dir, z, record, node.Stat)
}

func (k *Keeper) followRecord(format layout.Format, dir layout.Dir, z layout.Znode, record layout.Record, stat store.Stat) *znode {
	stamp, now, earlier := format.Token(stat.Mzxid), k.Loop.Now(), k.known[dir.Child(z.Name)]
	if earlier != nil && earlier.stamp >= stamp {
		return earlier
	}
	dir.Name = cmp.Or(dir.Name, record.Name)
	record.Born, record.Granted = cmp.Or(record.Born, format.Token(stat.Czxid)), cmp.Or(record.Granted, stat.Ctime)
	record.Token, record.Since = format.FirstToken(record, stat.Czxid), cmp.Or(record.Since, stat.Ctime)
	next := &znode{Znode: z, dir: dir, record: record, version: stat.Version, stamp: stamp}
	next.writtenBy, next.bornBy = k.history.committedBy(stamp, now), k.history.committedBy(record.Born, now)
	if earlier != nil {
		if earlier.alarm.Stop(); earlier.record.Born == record.Born {
			next.bornBy = min(next.bornBy, earlier.bornBy)
		}
	}
	k.known[next.path()] = next
	k.plan(next, firstLook)
	return next
}

func (k *Keeper) forget(z *znode) {
	if z.alarm.Stop(); k.known[z.path()] == z {
		delete(k.known, z.path())
	}
}

func (k *Keeper) gone(z *znode) {
	k.forget(z)
	k.Deleted(z.dir, false)
}

func (k *Keeper) deleted(z *znode) {
	k.forget(z)
	k.Deleted(z.dir, z.Seq == 0)
}

// plan looks again when the znode is due. If another broker has written it by then, that one follows it.
func (k *Keeper) plan(z *znode, most time.Duration) {
	z.alarm.Set(k.Loop, min(z.ends()-k.Loop.Now(), most), func() {
		retry := func() { k.plan(z, 0) }
		a, err := k.Access()
		if err != nil {
			z.alarm.Set(k.Loop, session.RetryDelay/2, retry)
			return
		}
		z.alarm.Set(k.Loop, patience, retry) // in case the session ends
		a.Session.For(session.Locks).While(z.alarm.IsSet).Get(z.path(), func(node store.Node, err error) {
			switch {
			case errors.Is(err, store.ErrNoNode):
				k.gone(z)
			case node.Stat.Version > z.version:
				k.forget(z)
			case k.Loop.Now() >= z.ends():
				k.reap(a, z, func(bool) {})
			default:
				k.plan(z, 2*max(most, firstLook))
			}
		})
	})
}

// reap deletes a znode whose time is up, unless it has been renewed.
func (k *Keeper) reap(a Access, z *znode, done func(gone bool)) {
	a.Committer.Write(commit.Foreign, z.deletions(), func(_ store.Stat, refused store.Op, err error) {
		if err == nil {
			a.Session.Took(count.ReapedLease)
			if k.deleted(z); !z.record.Released && !z.record.Revoked {
				k.Lapsed(k.holdOf(z))
			}
		} else if k.outdated(z, refused, err) {
			k.reap(a, z, done)
			return
		}
		done(session.UnlessMissing(err) == nil)
	})
}

// outdated learns what a refusal says of a znode, and reports whether the same write can do better.
func (k *Keeper) outdated(z *znode, refused store.Op, err error) (again bool) {
	switch missing := errors.Is(err, store.ErrNoNode); {
	case missing && refused.Path == z.path():
		k.gone(z)
	case errors.Is(err, store.ErrBadVersion) && refused.Path == z.path():
		k.forget(z)
	case missing && refused.Path == z.dir.Child(z.dir.CompanionOf(z.Znode)):
		z.twinless, again = true, true
	}
	return again
}

// Examine reads a znode that blocks somebody or has lost its broker, and deletes it if its time is up.
func (k *Keeper) Examine(a Access, dir layout.Dir, z layout.Znode, done func(gone bool)) {
	a.Session.For(session.Locks).Get(dir.Child(z.Name), func(node store.Node, err error) {
		if err != nil {
			done(errors.Is(err, store.ErrNoNode))
		} else if read := k.follow(a.Root.Format(), dir, z, node); k.Loop.Now() < read.ends() {
			done(false)
		} else {
			k.reap(a, read, done)
		}
	})
}
