package display

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/term"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

// Progress is a line that shows a waiter's place on a terminal, and nothing in a log.
type Progress struct {
	out   *os.File
	shown int // The width of what is on the line.
}

// NewProgress returns a line on out.
func NewProgress(out *os.File) *Progress { return &Progress{out: out} }

// Waiting shows a position in the queue, or that there is none if it is 0.
func (p *Progress) Waiting(position int) {
	if !term.IsTerminal(int(p.out.Fd())) {
		return
	}
	// It leaves the name out, as a line that wraps cannot be rewritten.
	line := "lockbroker: waiting for the lock"
	if position > 0 {
		line += fmt.Sprintf(", position %d in the queue", position)
	}
	p.Clear()
	p.shown, _ = p.out.WriteString(line)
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
	text := strings.Join(viewAll(names, strconv.Quote), " or ") + " is busy"
	if len(holders) == 0 {
		return text
	}
	return text + ": held by " + strings.Join(viewAll(holders, func(holder *lockbroker.Contender) string {
		view := viewContender(holder)
		return fmt.Sprintf("%s (%s, token %s, age %s)", cmp.Or(Escape(view.Owner), "an unnamed owner"), view.Mode, view.Token, view.age)
	}), ", ")
}
