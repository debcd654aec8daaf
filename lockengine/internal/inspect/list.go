package inspect

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// The sizes of a page.
const (
	DefaultPageSize = 500
	MaxPageSize     = 1000
	// A page shows fewer holders per name once it has this many, to stay below a client's 4 MiB.
	maxPageHolders = 1500
)

// Page is part of a listing.
type Page struct {
	Locks []State
	// Next is empty on the last page.
	Next string
}

// cursor is a place in a listing: a bucket or share, and the hashes of the path segments below it.
// Going by hashes keeps names out of page tokens, which callers with limited rights see too.
type cursor struct {
	area int
	keys []string
}

func (c cursor) String() string {
	return strings.Join(append([]string{strconv.Itoa(c.area)}, c.keys...), ".")
}

func parseCursor(token string) (cursor, bool) {
	parts := strings.Split(cmp.Or(token, "0"), ".")
	area, err := strconv.ParseUint(parts[0], 10, 16)
	return cursor{area: int(area), keys: parts[1:]}, err == nil
}

type keyed struct{ key, segment string }

// keyedFrom sorts segments by their hashes, and leaves out those before the given one.
func keyedFrom(segments []string, first string) []keyed {
	var sorted []keyed
	for _, segment := range segments {
		sum := sha256.Sum256([]byte(segment))
		if key := hex.EncodeToString(sum[:12]); key >= first {
			sorted = append(sorted, keyed{key, segment})
		}
	}
	slices.SortFunc(sorted, func(a, b keyed) int { return cmp.Compare(a.key, b.key) })
	return sorted
}

// lister gathers the directories of one page.
type lister struct {
	*call[Page]
	prefix string
	room   int
	dirs   []layout.Dir
	at     cursor
}

// List reads a page of the names that are held or awaited.
func (in *Inspector) List(prefix string, size int, token string, done func(Page, *fault.Error)) {
	from, ok := parseCursor(token)
	if !ok {
		done(Page{}, fault.Errorf(fault.Invalid, "page_token: must be empty, or a next_page_token"))
		return
	}
	query(in, readPatience, fault.ErrTooSlow, done, func(c *call[Page]) {
		l := &lister{call: c, prefix: prefix, room: min(cmp.Or(size, DefaultPageSize), MaxPageSize)}
		l.gather(from)
	})
}

func (l *lister) gather(from cursor) {
	shares := l.root.Layout().Shares
	next := func() { l.gather(cursor{area: from.area + 1}) }
	switch {
	case l.room == 0:
		l.read(l.at.String())
	case from.area < layout.Buckets:
		l.gatherBucket(from, next)
	case from.area-layout.Buckets < len(shares):
		share := shares[from.area-layout.Buckets]
		l.gatherShared(layout.Dir{Name: share.Prefix, Path: share.Path, SharedUnder: share.Path}, cursor{area: from.area}, from.keys, next)
	default:
		l.read("")
	}
}

func (l *lister) children(path string, done func([]string)) {
	l.reader.Children(path, func(children []string, err error) {
		if !l.fail(fault.Refusal(err)) {
			done(children)
		}
	})
}

func (l *lister) take(dir layout.Dir, at cursor) {
	l.dirs, l.at = append(l.dirs, dir), at
	l.room--
}

func (l *lister) gatherBucket(from cursor, done func()) {
	bucket, last := l.root.Layout().Bucket(from.area), strings.Join(from.keys, "")
	l.children(bucket, func(segments []string) {
		segments = slices.DeleteFunc(segments, func(s string) bool { return !layout.MayStartWith(s, l.prefix) })
		for _, k := range keyedFrom(segments, last) {
			if k.key != last && l.room > 0 {
				l.take(layout.DirIn(bucket, k.segment), cursor{from.area, []string{k.key}})
			}
		}
		done()
	})
}

// gatherShared walks the tree below dir, which is at the given place. after is the part of the
// page's starting place that lies below dir.
func (l *lister) gatherShared(dir layout.Dir, at cursor, after []string, done func()) {
	if !strings.HasPrefix(dir.Name, l.prefix) && !strings.HasPrefix(l.prefix, dir.Name) {
		done()
		return
	}
	l.children(dir.Path, func(children []string) {
		children = slices.DeleteFunc(children, func(child string) bool {
			_, role := layout.ParseZnode(child, true)
			return role != layout.Stray
		})
		first := ""
		if len(after) > 0 {
			first = after[0]
		}
		var visit func([]keyed)
		visit = func(rest []keyed) {
			if len(rest) == 0 || l.room == 0 {
				done()
				return
			}
			k := rest[0]
			child := dir.Below(k.segment)
			place, below := cursor{at.area, append(slices.Clip(at.keys), k.key)}, []string(nil)
			if k.key == first {
				below = after[1:]
			} else if strings.HasPrefix(child.Name, l.prefix) {
				l.take(child, place)
			}
			l.gatherShared(child, place, below, func() { visit(rest[1:]) })
		}
		visit(keyedFrom(children, first))
	})
}

func (l *lister) read(next string) {
	states := make(map[string]State, len(l.dirs))
	loop.Each(l.dirs, func(dir layout.Dir, next func()) {
		l.reading(l.reader, dir).followed(Summary, func(state State, err *fault.Error) {
			l.fail(err)
			states[dir.Path] = state
			next()
		})
	}, func() {
		page, holders := Page{Next: next}, 0
		for _, dir := range l.dirs {
			state := states[dir.Path]
			if state.HolderCount == 0 || state.Name == "" || !strings.HasPrefix(state.Name, l.prefix) {
				continue
			}
			if holders += len(state.Holders); holders > maxPageHolders {
				state.Holders = state.Holders[:min(len(state.Holders), 1)]
			}
			page.Locks = append(page.Locks, state)
		}
		l.finish(page, nil)
	})
}
