package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// report lists all that was counted, with the kinds of a thing below its total.
func (r *recorder) report() string {
	var text strings.Builder
	r.update(func() {
		order := func(a, b string) int { return slices.Compare(strings.Split(a, ": "), strings.Split(b, ": ")) }
		for _, what := range slices.SortedFunc(maps.Keys(r.counts), order) {
			label := what
			if _, kind, ok := strings.Cut(what, ": "); ok {
				label = "    " + kind
			}
			fmt.Fprintf(&text, "%8d  %s\n", r.counts[what], label)
		}
	})
	return text.String()
}

// shortfalls lists what happened too seldom for a clean history of that many faults to mean much.
// The floors are far below what an idle machine does.
func (r *recorder) shortfalls(faults int) (missing []string) {
	perHundredFaults := map[string]int{
		grants: 500, orderedWaits: 100, holderResumes: 10, waiterResumes: 10, losses: 10,
		checksCurrent: 10, checksStale: 30, revocations: 4, downgrades: 10, busyRequests: 100,
		durableStreams: 100, byCall: 50, renewals: 30, lapses: 4, repliesLost: 30,
	}
	for _, q := range requestKinds {
		perHundredFaults[grants+": "+q.kind] = 10
	}
	for what, rate := range perHundredFaults {
		if got, want := r.total(what), rate*faults/100; got < want {
			missing = append(missing, fmt.Sprintf("%s: %d of %d", what, got, want))
		}
	}
	slices.Sort(missing)
	return missing
}
