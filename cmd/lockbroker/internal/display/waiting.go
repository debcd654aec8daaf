package display

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/term"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

// Progress is a line that shows how far a command has come on a terminal, and nothing in a log.
type Progress struct {
	out   *os.File
	shown int // The width of what is on the line.
}

// NewProgress returns a line on out.
func NewProgress(out *os.File) *Progress { return &Progress{out: out} }

// Visible says whether the line is on a terminal.
func (p *Progress) Visible() bool { return term.IsTerminal(int(p.out.Fd())) }

// Listed shows how many names a listing has read.
func (p *Progress) Listed(count int) { p.show(fmt.Sprintf("lockbroker: %d names so far", count)) }

// Waiting shows a position in the queue, or that there is none if it is 0.
func (p *Progress) Waiting(position int) {
	// It leaves the name out, as a line that wraps cannot be rewritten.
	line := "lockbroker: waiting for the lock"
	if position > 0 {
		line += fmt.Sprintf(", position %d in the queue", position)
	}
	p.show(line)
}

func (p *Progress) show(line string) {
	if p.Visible() {
		p.Clear()
		p.shown, _ = p.out.WriteString(line)
	}
}

// Clear removes the line.
func (p *Progress) Clear() {
	if p.shown > 0 {
		_, _ = p.out.WriteString("\r" + strings.Repeat(" ", p.shown) + "\r")
		p.shown = 0
	}
}

// Busy says who holds the lock that a request for names did not get.
func Busy(names []string, holders []*lockbroker.Contender) string {
	return strings.Join(viewAll(names, strconv.Quote), " or ") + " is busy" + heldBy(holders)
}

// Waiting says who holds the lock that a request for names waits for.
func Waiting(names []string, holders []*lockbroker.Contender) string {
	return "waiting for " + strings.Join(viewAll(names, strconv.Quote), " and ") + heldBy(holders)
}

func heldBy(holders []*lockbroker.Contender) string {
	if len(holders) == 0 {
		return ""
	}
	return ": held by " + strings.Join(viewAll(holders, func(holder *lockbroker.Contender) string {
		view := viewHolder(holder)
		text := fmt.Sprintf("%s (%s, token %s, age %s", view.who(), view.Mode, view.Token, view.age)
		if view.Released {
			text += ", finished, with " + view.left + " left of its minimum hold"
		}
		return text + ")"
	}), ", ")
}
