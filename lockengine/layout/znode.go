package layout

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Class is the first letter of a queue znode's name.
type Class byte

// The classes of queue znodes.
const (
	Exclusive Class = 'x'
	Shared    Class = 's'
	Semaphore Class = 'n'
	Election  Class = 'e'
	// RacedTurn is a broker's unfair turn, which came with the gate.
	RacedTurn Class = 'u'
	// QueuedTurn is an unfair turn of a broker that lost too many races for the gate.
	QueuedTurn Class = 't'
	// Foreign is any other znode in a queue. It conflicts with everything.
	Foreign Class = '?'
)

// Gate is the fixed name that unfair contenders race to create.
const Gate = "unfair"

// Kind is what a queue znode asks for.
type Kind struct {
	Class   Class
	Permits uint32
}

// Capacity is how many znodes of this kind may hold a name together.
func (k Kind) Capacity() int {
	switch k.Class {
	case Shared:
		return math.MaxInt
	case Semaphore:
		return int(k.Permits)
	default:
		return 1
	}
}

// IsTurn reports whether the znode serves several unfair requests in turn.
func (k Kind) IsTurn() bool { return k.Class == RacedTurn || k.Class == QueuedTurn }

// Family is equal for kinds that may queue on one name.
func (k Kind) Family() Kind {
	if k.Class == Semaphore || k.Class == Election {
		return k
	}
	return Kind{Class: Exclusive}
}

// Code is how the name of a znode of this kind begins.
func (k Kind) Code() string { return string(k.appendCode(nil)) }

func (k Kind) appendCode(name []byte) []byte {
	if name = append(name, byte(k.Class)); k.Class == Semaphore {
		name = strconv.AppendUint(name, uint64(k.Permits), 10)
	}
	return name
}

func (k Kind) String() string {
	switch k.Class {
	case Semaphore:
		return "a semaphore of " + strconv.Itoa(int(k.Permits))
	case Election:
		return "an election"
	default:
		return "a lock"
	}
}

// Znode is a queue znode's name, taken apart.
type Znode struct {
	Name string
	Kind Kind
	// ID is the same for all of a request's znodes, through every resume.
	ID string
	// Attempt is the resume that made the znode, or 0.
	Attempt uint32
	// Seq is its place in the queue.
	Seq int64
}

const (
	seqDigits = 10
	// Curator and go-zookeeper sort by what follows this.
	sharedMark = "lock-"
	// kazoo sees only this, so each znode in a shared directory has a twin right behind it. The
	// twin's first letter makes Curator sort it behind every lock.
	twinMark  = "__lock__"
	twinStart = "twin-"
)

var foreignMarks = []string{sharedMark, twinMark, "__rlock__", "__READ__", "__WRIT__"}

// Prefix is the znode's name without its sequence number.
func (z Znode) Prefix(shared bool) string {
	name := z.Kind.appendCode(make([]byte, 0, 48))
	name = append(append(append(name, '-'), z.ID...), '-')
	name = append(strconv.AppendUint(name, uint64(z.Attempt), 10), '-')
	if shared {
		name = append(name, sharedMark...)
	}
	return string(name)
}

// TwinPrefix is the name, without its sequence number, of the znode that kazoo sees.
func (z Znode) TwinPrefix() string {
	return twinStart + strings.TrimSuffix(z.Prefix(false), "-") + twinMark
}

// Twin is the name of the znode that kazoo sees.
func (z Znode) Twin() string { return z.TwinPrefix() + formatSeq(z.Seq+1) }

// Named returns z with the name that its other fields spell.
func (z Znode) Named(shared bool) Znode {
	z.Name = z.Prefix(shared) + formatSeq(z.Seq)
	return z
}

// Downgraded returns the znode that a downgrade puts in z's place, or z if it allows none.
func (z Znode) Downgraded() Znode {
	if z.Kind.Class != Exclusive {
		return z
	}
	z.Kind.Class = Shared
	return z.Named(false)
}

func formatSeq(seq int64) string {
	digits := strconv.FormatInt(seq, 10)
	return strings.Repeat("0", seqDigits-len(digits)) + digits
}

// Role is what a child of a lock directory means.
type Role int

// The roles of a directory's children.
const (
	// InQueue is a holder or waiter.
	InQueue Role = iota
	// Companion is a gate or a twin, which comes and goes with a znode in the queue.
	Companion
	// Stray is no part of any lock.
	Stray
)

// ParseZnode takes a child's name apart. The Znode is valid only for InQueue.
func ParseZnode(name string, shared bool) (Znode, Role) {
	if !shared && name == Gate {
		return Znode{}, Companion
	}
	seq, ok := SeqOf(name)
	if !ok {
		return Znode{}, Stray
	}
	prefix := name[:len(name)-seqDigits]
	if shared && strings.HasPrefix(prefix, twinStart) && strings.HasSuffix(prefix, twinMark) {
		return Znode{}, Companion
	}
	if z, ok := parsePrefix(prefix, shared); ok {
		z.Name, z.Seq = name, seq
		return z, InQueue
	}
	for _, mark := range foreignMarks {
		if !shared || strings.HasSuffix(prefix, mark) {
			return Znode{Name: name, Kind: Kind{Class: Foreign}, Seq: seq}, InQueue
		}
	}
	return Znode{}, Stray
}

// RenewalSeq is where a directory's numbers count as used up. ZooKeeper's stick at 2^31-1, and start
// again only in a new directory.
const RenewalSeq = 1 << 30

// IsPlace is false for a znode that came too late for its directory's numbers, and must join again.
func (z Znode) IsPlace(shared bool) bool { return shared || z.Seq < RenewalSeq }

// Queue picks a directory's holders and waiters out of its children, in order.
func Queue(children []string, shared bool) []Znode {
	var znodes []Znode
	for _, child := range children {
		if z, role := ParseZnode(child, shared); role == InQueue && z.IsPlace(shared) {
			znodes = append(znodes, z)
		}
	}
	slices.SortFunc(znodes, Compare)
	return znodes
}

// Compare is the order of a queue.
func Compare(a, b Znode) int {
	if a.Seq != b.Seq {
		return cmp.Compare(a.Seq, b.Seq)
	}
	return cmp.Compare(a.Name, b.Name)
}

// Holders counts the znodes at the head of a queue that hold the lock.
func Holders(queue []Znode) (count int) {
	for count < len(queue) && queue[count].Kind == queue[0].Kind && count < queue[0].Kind.Capacity() {
		count++
	}
	return count
}

// IsLeftover reports whether z is ahead of a holder's znode although it conflicts with it. It was
// released on the holder's first broker, and would block others until that session expires. Among a
// semaphore's znodes there is no telling which those are.
func (z Znode) IsLeftover(holder Znode) bool {
	return z.Seq < holder.Seq && z.Kind.Class != Foreign && !z.Durable() && (z.Kind != holder.Kind || holder.Kind.Capacity() == 1)
}

// SeqOf reads the sequence number at the end of a name or path.
func SeqOf(name string) (int64, bool) {
	if len(name) < seqDigits {
		return 0, false
	}
	seq, err := strconv.ParseUint(name[len(name)-seqDigits:], 10, 31)
	return int64(seq), err == nil
}

func parsePrefix(prefix string, shared bool) (z Znode, ok bool) {
	kind, rest, _ := strings.Cut(prefix, "-")
	id, rest, _ := strings.Cut(rest, "-")
	attempt, _, _ := strings.Cut(rest, "-")
	if kind == "" || len(id) != idLength {
		return z, false
	}
	z.Kind.Class, z.ID = Class(kind[0]), id
	switch z.Kind.Class {
	case Semaphore:
		permits, _ := strconv.ParseUint(kind[1:], 10, 32)
		if z.Kind.Permits = uint32(permits); permits == 0 {
			return z, false
		}
	case Exclusive, Shared, Election, RacedTurn, QueuedTurn:
	default:
		return z, false
	}
	number, _ := strconv.ParseUint(attempt, 10, 32)
	z.Attempt = uint32(number)
	return z, z.Prefix(shared) == prefix
}
