package queue

import (
	"fmt"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/layout"
)

// Audit checks the table's own invariants. It also gives believed, for each queue, the last place that
// counts on a complete view, and a way to ask whether that view has a sequence number.
func (t *Table) Audit(believed func(dir string, last layout.Znode, has func(seq int64) bool)) error {
	for _, q := range t.queues {
		v := &q.view
		var last *Place
		var counted view
		seqs := make([]int64, 0, v.size())
		for p := range v.all() {
			seqs = append(seqs, p.Seq)
			if counted.count(p, 1); !p.inView() || (p.claim != nil && p.claim.state == gone) {
				return fmt.Errorf("%s is in the view, and should not be", p.path())
			}
			if p.claim != nil && p.standing.isLiving() && p.Complete() && (last == nil || before(last, p)) {
				last = p
			}
		}
		if counted.own != v.own || counted.foreign != v.foreign || counted.gates != v.gates ||
			v.own != v.waiting.len()+v.admitted.len()+v.leaving.len()+v.released.len() || (v.size() > 0 && !q.InUse()) {
			return fmt.Errorf("the view of %s is miscounted", q.dir.Path)
		}
		if last != nil {
			believed(q.dir.Path, last.Znode, func(seq int64) bool { return slices.Contains(seqs, seq) })
		}
	}
	return nil
}
