package history

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/anishathalye/porcupine"
)

// The kinds of violation, for errors.Is.
var (
	ErrOverlap         = errors.New("conflicting holders at one time")
	ErrToken           = errors.New("fencing token out of order")
	ErrOrder           = errors.New("fair waiter overtaken")
	ErrNotLinearizable = errors.New("not linearizable")
)

// searchLimit bounds Porcupine on one name. Not finishing counts as a failure.
const searchLimit = 2 * time.Minute

// Validate returns the first violation of each kind on each name.
func (h History) Validate() error {
	var violations []error
	parts := h.byName()
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		part := parts[name]
		slices.SortFunc(part.Holds, func(a, b Hold) int { return cmp.Compare(a.Granted, b.Granted) })
		err := errors.Join(checkOverlap(part.Holds), checkTokens(part.Holds), checkOrder(part.Holds), checkLinearizable(part))
		if err != nil {
			violations = append(violations, fmt.Errorf("on %q: %w", name, err))
		}
	}
	return errors.Join(violations...)
}

// checkOverlap looks, at each grant, at who else believed that they held the lock.
func checkOverlap(byGrant []Hold) error {
	var holding []Hold
	for _, h := range byGrant {
		if !h.believed() {
			continue
		}
		holding = slices.DeleteFunc(holding, func(other Hold) bool { return other.Until <= h.Granted })
		holding = append(holding, h)
		writing := slices.ContainsFunc(holding, func(other Hold) bool { return other.exclusiveAt(h.Granted) })
		if (writing && len(holding) > 1) || (h.Permits > 0 && len(holding) > h.Permits) {
			return fmt.Errorf("%w: %v", ErrOverlap, holding)
		}
	}
	return nil
}

func checkTokens(byGrant []Hold) error {
	var highest, highestExclusive Hold
	permits := map[int64]Hold{}
	for _, h := range byGrant {
		earlier := highest
		if h.Shared {
			earlier = highestExclusive
		} else if h.Permits > 0 {
			earlier = permits[h.Token]
			permits[h.Token] = h
		}
		// A grant that ran out unnoticed may be older than its stamp suggests.
		if h.Token <= earlier.Token && (h.believed() || h.Permits > 0 || earlier.Granted < h.Asked) {
			return fmt.Errorf("%w: %v after %v", ErrToken, h, earlier)
		}
		if h.Token > highest.Token {
			highest = h
		}
		if h.exclusive() && h.Token > highestExclusive.Token {
			highestExclusive = h
		}
	}
	return nil
}

// checkOrder compares each queued request with the fair ones that were sent while it waited.
// Tokens tell the order, as checkTokens ties them to the order of grants.
func checkOrder(holds []Hold) error {
	fair := slices.DeleteFunc(slices.Clone(holds), func(h Hold) bool { return h.Unfair })
	slices.SortFunc(fair, func(a, b Hold) int { return cmp.Compare(a.Asked, b.Asked) })
	for _, waiter := range fair {
		first := sort.Search(len(fair), func(i int) bool { return fair[i].Asked > waiter.Queued })
		for _, later := range fair[first:] {
			if later.Asked > waiter.Granted {
				break
			}
			if later.Token < waiter.Token && (!later.Shared || !waiter.Shared) {
				return fmt.Errorf("%w: %v by %v", ErrOrder, waiter, later)
			}
		}
	}
	return nil
}

func checkLinearizable(h History) error {
	operations := h.operations()
	switch result, info := porcupine.CheckOperationsVerbose(model, operations, searchLimit); result {
	case porcupine.Ok:
		return nil
	case porcupine.Illegal:
		return fmt.Errorf("%w: %s", ErrNotLinearizable, h.explain(operations, info))
	default:
		return fmt.Errorf("%w, or too hard to tell in %v: %s", ErrNotLinearizable, searchLimit, h.explain(operations, info))
	}
}

// explain names the first operation that the longest attempt could not place, with all that is
// known of its token.
func (h History) explain(operations []porcupine.Operation, info porcupine.LinearizationInfo) string {
	placed := make([]bool, len(operations))
	if attempts := info.PartialLinearizations()[0]; len(attempts) > 0 {
		for _, i := range slices.MaxFunc(attempts, func(a, b []int) int { return cmp.Compare(len(a), len(b)) }) {
			placed[i] = true
		}
	}
	var stuck porcupine.Operation
	for i, op := range operations {
		if !placed[i] && (stuck.Input == nil || op.Return < stuck.Return) {
			stuck = op
		}
	}
	a, _ := stuck.Input.(action)
	text := fmt.Sprintf("nothing allows %q between %s and %s", a, stamp(Time(stuck.Call)), stamp(Time(stuck.Return)))
	for _, hold := range h.Holds {
		if hold.Token == a.token {
			text += fmt.Sprintf("\n\t%v", hold)
		}
	}
	for _, q := range h.Questions {
		if q.Token == a.token {
			text += fmt.Sprintf("\n\t{client %d, revoke %t, yes %t: asked %s, answered %s}", q.Client, q.Revoke, q.Yes, stamp(q.Asked), stamp(q.Answered))
		}
	}
	return text
}
