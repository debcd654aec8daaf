package display

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// chainText follows each holder's own waits, from the first lock through the others. It is empty if no
// holder waits.
func chainText(first lockView, others []lockView) string {
	var text strings.Builder
	shown := map[string]bool{first.Name: true}
	var follow func(lock lockView, path []string)
	follow = func(lock lockView, path []string) {
		path = append(path, lock.Name)
		for _, holder := range lock.Holders {
			line := fmt.Sprintf("%s%s is held by %s (%s)", strings.Repeat("  ", len(path)), Escape(lock.Name), holder.who(), holder.held)
			if len(holder.WaitsFor) == 0 && len(path) > 1 {
				text.WriteString(line + "\n")
			}
			for _, wait := range holder.WaitsFor {
				fmt.Fprintf(&text, "%s, which has waited %s for %s", line, wait.age, cmp.Or(Escape(wait.Name), "a name that you may not read"))
				if slices.Contains(path, wait.Name) {
					text.WriteString(": a cycle")
				}
				text.WriteString("\n")
				if next := slices.IndexFunc(others, func(l lockView) bool { return l.Name == wait.Name }); next >= 0 && !shown[wait.Name] {
					shown[wait.Name] = true
					follow(others[next], path)
				}
			}
		}
	}
	if follow(first, nil); text.Len() == 0 {
		return ""
	}
	return "Chain of waits:\n" + text.String()
}
