package queue

import (
	"iter"
	"sort"

	"github.com/tidwall/btree"

	"github.com/lockbroker/lockbroker/lockengine/layout"
)

// set is places in queue order. Most have one, which needs no tree.
type set struct {
	only *Place
	tree *btree.BTreeG[*Place]
}

func before(a, b *Place) bool { return layout.Compare(a.Znode, b.Znode) < 0 }

func (s *set) add(p *Place) {
	switch {
	case s.tree != nil:
		s.tree.Set(p)
	case s.only == nil:
		s.only = p
	default:
		s.tree = btree.NewBTreeGOptions(before, btree.Options{NoLocks: true})
		s.tree.Set(s.only)
		s.tree.Set(p)
		s.only = nil
	}
}

func (s *set) remove(p *Place) {
	if s.only = nil; s.tree != nil {
		s.tree.Delete(p)
	}
}

func (s *set) len() int {
	if s.tree != nil {
		return s.tree.Len()
	} else if s.only != nil {
		return 1
	}
	return 0
}

// at returns the place with i others ahead of it, or nil.
func (s *set) at(i int) (p *Place) {
	if s.tree != nil {
		p, _ = s.tree.GetAt(i)
	} else if i == 0 {
		p = s.only
	}
	return p
}

// rank counts the places ahead of z.
func (s *set) rank(z layout.Znode) int {
	if first := s.at(0); first == nil || layout.Compare(first.Znode, z) >= 0 {
		return 0
	}
	return sort.Search(s.len(), func(i int) bool { return layout.Compare(s.at(i).Znode, z) >= 0 })
}

// ascending allows no change to the set meanwhile.
func (s *set) ascending() iter.Seq[*Place] {
	return func(yield func(*Place) bool) {
		if s.tree != nil {
			s.tree.Scan(yield)
		} else if s.only != nil {
			yield(s.only)
		}
	}
}
