package display

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const blank = "-"

func listTable(locks []lockView) string {
	rows := [][]string{{"NAME", "KIND", "HOLDERS", "WAITERS", "TOKEN", "AGE", "LEFT", "OWNER"}}
	for _, lock := range locks {
		first := contenderView{Token: blank, age: blank}
		if len(lock.Holders) > 0 {
			first = lock.Holders[0]
		}
		waiters := strconv.FormatUint(uint64(lock.WaiterCount), 10)
		rows = append(rows, []string{
			lock.Name, lock.Kind, lock.holding(), waiters, first.Token, first.age,
			cmp.Or(first.left, blank), cmp.Or(first.Owner, blank),
		})
	}
	return table(withoutIfBlank("LEFT", rows))
}

func lockTable(lock lockView) string {
	if lock.HolderCount+lock.WaiterCount == 0 {
		return Escape(lock.Name) + ": free\n"
	}
	rows := [][]string{{"STATE", "MODE", "POLICY", "TOKEN", "WAITED", "HELD", "LEFT", "OWNER", "VALUE"}}
	for _, holder := range lock.Holders {
		rows = append(rows, holder.row("holder"))
	}
	for _, waiter := range lock.Waiters {
		rows = append(rows, waiter.row("waiter"))
	}
	if rows = withoutIfBlank("LEFT", rows); lock.Kind != "election" {
		rows = withoutIfBlank("VALUE", rows)
	}
	text := fmt.Sprintf("%s: %s, %s holding, %d waiting\n", Escape(lock.Name), lock.Kind, lock.holding(), lock.WaiterCount) + table(rows)
	if hidden := int(lock.HolderCount+lock.WaiterCount) - len(lock.Holders) - len(lock.Waiters); hidden > 0 {
		text += fmt.Sprintf("and %d more\n", hidden)
	}
	return text
}

// withoutIfBlank drops a column that says nothing.
func withoutIfBlank(heading string, rows [][]string) [][]string {
	column := slices.Index(rows[0], heading)
	if slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != blank }) {
		return rows
	}
	return viewAll(rows, func(row []string) []string { return slices.Delete(row, column, column+1) })
}

func (l lockView) holding() string {
	if l.Permits > 0 {
		return fmt.Sprintf("%d/%d", l.HolderCount, l.Permits)
	}
	return strconv.FormatUint(uint64(l.HolderCount), 10)
}

func (c contenderView) row(state string) []string {
	states := []string{state}
	if c.Revoked {
		states = append(states, "revoked")
	}
	if c.Released {
		states = append(states, "released")
	}
	if c.Foreign {
		states = append(states, "foreign")
	}
	return []string{
		strings.Join(states, ","), c.Mode, c.Policy, c.Token, c.waited, cmp.Or(c.held, blank), cmp.Or(c.left, blank),
		cmp.Or(c.Owner, blank), cmp.Or(c.Value, blank),
	}
}
