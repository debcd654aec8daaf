// Package layout is the format of what a broker keeps in ZooKeeper: where a name's directory is,
// what znodes are called, and what they hold. It does no I/O. docs/znodes.md describes it.
package layout

import (
	"errors"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/lockbroker/lockbroker/lockengine/store"
	"github.com/lockbroker/lockbroker/lockengine/store/link"
)

// Buckets is the number of znodes that lock directories are spread over. ZooKeeper cannot page a
// listing, and its own tools fail on one above 1 MB.
const Buckets = 64

// The children of the root, besides the buckets.
const (
	FormatNode    = "format"
	SessionsNode  = "sessions"
	QuestionsNode = "questions"
	WaitsNode     = "waits"
	KeyNode       = "key"
	// QuarantineNode exists, as an ephemeral, while no session may start.
	QuarantineNode = "quarantine"
)

// Layout maps names to directories.
type Layout struct {
	Root   string
	Shares Shares
}

// Dir is a name's directory.
type Dir struct {
	Name string
	Path string
	// Hashed means that the name cannot be read back from the path, so its znodes carry it.
	Hashed bool
	// SharedUnder is the share's znode if other libraries lock in this directory too.
	SharedUnder string
}

// DirIn returns the directory that a bucket's child is. It has no Name if it is Hashed.
func DirIn(bucket, segment string) Dir {
	name, readable := NameOf(segment)
	return Dir{Name: name, Path: bucket + "/" + segment, Hashed: !readable}
}

// Shared reports whether other libraries lock in the directory too.
func (d Dir) Shared() bool { return d.SharedUnder != "" }

// Child returns the path of a znode in the directory.
func (d Dir) Child(name string) string { return d.Path + "/" + name }

// Below returns the directory of a child of a shared one.
func (d Dir) Below(segment string) Dir {
	if d.Path != d.SharedUnder {
		d.Name += "/"
	}
	return Dir{Name: d.Name + segment, Path: d.Child(segment), SharedUnder: d.SharedUnder}
}

// Cost is an upper bound on what one request's znodes here add to the transaction that ends a session.
func (d Dir) Cost(unfair bool) int {
	const longestName = 53
	if cost := store.PathBytes(d.Path) + longestName; !d.Shared() && !unfair {
		return cost
	}
	return 2 * (store.PathBytes(d.Path) + longestName)
}

// CompanionOf returns the name of the gate or twin that came with a znode, or "". The gate's name is
// reused, so it is deleted only in one Multi with its uniquely named znode.
func (d Dir) CompanionOf(z Znode) string {
	switch {
	case d.Shared():
		return z.Twin()
	case z.Kind.Class == RacedTurn:
		return Gate
	default:
		return ""
	}
}

// New checks a root and its shares.
func New(root string, shares Shares) (Layout, error) {
	root = strings.TrimSuffix(root, "/")
	if err := CheckPath(root); err != nil {
		return Layout{}, fmt.Errorf("root %q: %w", root, err)
	}
	for i, share := range shares {
		if nested(share.Path, root) {
			return Layout{}, fmt.Errorf("share %q overlaps the root %q", share, root)
		}
		for _, other := range shares[:i] {
			if share.Prefix == other.Prefix || nested(share.Path, other.Path) {
				return Layout{}, fmt.Errorf("shares %q and %q overlap", other, share)
			}
		}
	}
	return Layout{Root: root, Shares: shares}, nil
}

func nested(a, b string) bool {
	return strings.HasPrefix(a+"/", b+"/") || strings.HasPrefix(b+"/", a+"/")
}

// Dir returns a name's directory. Only a shared name can fail, as its path is not ours to choose.
func (l Layout) Dir(name string) (Dir, error) {
	if share, ok := l.Shares.Of(name); ok {
		path := share.Path + "/" + name[len(share.Prefix):]
		if err := CheckPath(path); err != nil {
			return Dir{}, fmt.Errorf("it is shared as the ZooKeeper path %q, which %w", path, err)
		}
		for segment := range strings.SplitSeq(name[len(share.Prefix):], "/") {
			if _, role := ParseZnode(segment, true); role != Stray {
				return Dir{}, fmt.Errorf("it is shared as the ZooKeeper path %q, in which %q would pass for a lock's holder", path, segment)
			}
		}
		return Dir{Name: name, Path: path, SharedUnder: share.Path}, nil
	}
	segment, hashed := Segment(name)
	bucket := bucketNames[crc32.ChecksumIEEE([]byte(segment))%Buckets]
	return Dir{Name: name, Path: l.Root + "/" + bucket + "/" + segment, Hashed: hashed}, nil
}

var bucketNames = func() (names [Buckets]string) {
	for i := range names {
		names[i] = fmt.Sprintf("%02x", i)
	}
	return names
}()

// Bucket returns the path of bucket i.
func (l Layout) Bucket(i int) string { return l.Root + "/" + bucketNames[i] }

// Format returns the path of the format znode.
func (l Layout) Format() string { return l.Root + "/" + FormatNode }

// Sessions returns the directory in which sessions register.
func (l Layout) Sessions() string { return l.Root + "/" + SessionsNode }

// Questions returns the directory through which brokers ask each other about holders.
func (l Layout) Questions() string { return l.Root + "/" + QuestionsNode }

// RootChildren lists what must exist under the root.
func RootChildren() []string {
	return append([]string{FormatNode, SessionsNode, QuestionsNode, WaitsNode, KeyNode}, bucketNames[:]...)
}

// Session returns the path of a session's first fence. Its other znodes add a suffix.
func (l Layout) Session(id int64) string { return l.Sessions() + "/" + store.SessionName(id) }

// The suffixes of a session's znodes. Further fences have a dot and their number.
const (
	BellSuffix   = ".bell"
	SharesSuffix = ".shares"
)

// CheckPath says why ZooKeeper would refuse a path, as the end of a sentence about it.
func CheckPath(path string) error {
	if !strings.HasPrefix(path, "/") {
		return errors.New("must start with / and name a znode below it")
	}
	for segment := range strings.SplitSeq(path[1:], "/") {
		if !link.IsValidName(segment) {
			return fmt.Errorf(`must not have the segment %+q: ZooKeeper refuses "", ".", "..", control characters and emoji`, segment)
		}
	}
	return nil
}
