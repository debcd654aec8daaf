package sweep

import (
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// scan is one pass over all directories. It leaves those that have come or changed since it began: the
// session that did that sweeps them, and would guess wrong if they went behind its back.
type scan struct {
	*Orphans
	s *session.Session
	// mark is a transaction from before the scan, and from after the end of any session that it is for.
	mark int64
	// listed has each bucket's directories at the start, sorted.
	listed [layout.Buckets][]string
	done   func()
}

func (c *scan) reader() session.Reader { return c.s.For(session.Chores) }

func (c *scan) list(bucket int) {
	if bucket == layout.Buckets {
		c.s.Later(orphanGrace, func() { c.sweep(0) })
		return
	}
	c.reader().Children(c.layout.Bucket(bucket), func(segments []string, _ error) {
		c.listed[bucket] = slices.Sorted(slices.Values(segments))
		c.list(bucket + 1)
	})
}

func (c *scan) sweep(bucket int) {
	if bucket == layout.Buckets {
		loop.Each(c.layout.Shares, func(share layout.Share, next func()) {
			c.walkShared(layout.Dir{Name: share.Prefix, Path: share.Path, SharedUnder: share.Path}, next)
		}, c.done)
		return
	}
	path := c.layout.Bucket(bucket)
	c.reader().Children(path, func(segments []string, _ error) {
		var deletions []store.Op
		loop.Each(segments, func(segment string, next func()) {
			if _, lasted := slices.BinarySearch(c.listed[bucket], segment); lasted {
				c.examine(layout.DirIn(path, segment), &deletions, next)
			} else {
				next()
			}
		}, func() { deleteMost(c.s, deletions, nil, func() { c.sweep(bucket + 1) }) })
	})
}

func (c *scan) examine(dir layout.Dir, deletions *[]store.Op, done func()) {
	c.reader().Children(dir.Path, func(children []string, err error) {
		if c.adoptDurable(dir, children); err != nil || len(children) > 0 || c.known(dir.Name) {
			done()
			return
		}
		c.reader().Get(dir.Path, func(node store.Node, err error) {
			if err == nil && node.Stat.Pzxid <= c.mark {
				*deletions = append(*deletions, store.Op{Kind: store.Delete, Path: dir.Path, Version: node.Stat.Version})
			}
			done()
		})
	})
}

// walkShared deletes nothing, as other libraries need their directories to stay.
func (c *scan) walkShared(dir layout.Dir, done func()) {
	c.reader().Children(dir.Path, func(children []string, _ error) {
		c.adoptDurable(dir, children)
		loop.Each(children, func(child string, next func()) {
			if _, role := layout.ParseZnode(child, true); role == layout.Stray {
				c.walkShared(dir.Below(child), next)
			} else {
				next()
			}
		}, done)
	})
}

func (c *scan) adoptDurable(dir layout.Dir, children []string) {
	for _, child := range children {
		if z, role := layout.ParseZnode(child, dir.Shared()); role == layout.InQueue && z.Durable() {
			c.durable(dir, z)
		}
	}
}
