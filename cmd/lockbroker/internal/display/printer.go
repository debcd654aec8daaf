package display

import (
	"cmp"
	"encoding/json"
	"io"
	"strings"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

// Printer prints each answer as text, or as one line of JSON.
type Printer struct {
	out  io.Writer
	json bool
	err  error
}

// NewPrinter returns a printer that writes to out.
func NewPrinter(out io.Writer, asJSON bool) *Printer {
	return &Printer{out: out, json: asJSON}
}

// Err is the first failure to write.
func (p *Printer) Err() error { return p.err }

func (p *Printer) print(value any, text string) {
	if p.json {
		encoded, err := json.Marshal(value)
		p.err = cmp.Or(p.err, err)
		text = escapeJSON(string(encoded)) + "\n"
	}
	if text != "" {
		_, err := io.WriteString(p.out, text)
		p.err = cmp.Or(p.err, err)
	}
}

// Health prints whether a broker can grant. For people, the error says why not.
func (p *Printer) Health(serving bool) {
	text := ""
	if serving {
		text = "serving\n"
	}
	p.print(map[string]bool{"serving": serving}, text)
}

// List prints a row for each name.
func (p *Printer) List(locks []*lockbroker.LockState) {
	views := viewAll(locks, viewLock)
	p.print(views, listTable(views))
}

// Lock prints a row for each holder and waiter, and the chain of locks that the holders wait for.
func (p *Printer) Lock(lock *lockbroker.LockState, chain []*lockbroker.LockState) {
	view, others := viewLock(lock), viewAll(chain, viewLock)
	p.print(struct {
		lockView
		Chain []lockView `json:"chain"`
	}{view, others}, lockTable(view)+chainText(view, others))
}

// Change prints one of a series of states.
func (p *Printer) Change(at time.Time, lock *lockbroker.LockState) {
	view := viewLock(lock)
	p.print(view, at.Format(time.TimeOnly+".000 ")+lockTable(view)+"\n")
}

// Check prints whether a token is current.
func (p *Printer) Check(name string, token int64, current bool) {
	text := "current\n"
	if !current {
		text = "not " + text
	}
	p.print(struct {
		Name    string `json:"name"`
		Token   int64  `json:"fencing_token,string"`
		Current bool   `json:"current"`
	}{name, token, current}, text)
}

// Revoked prints the tokens of the holders that were revoked.
func (p *Printer) Revoked(name string, tokens []int64) {
	lines := viewAll(Tokens(tokens), func(token string) string { return "revoked " + token + "\n" })
	p.print(struct {
		Name    string   `json:"name"`
		Revoked []string `json:"revoked"`
	}{name, Tokens(tokens)}, strings.Join(lines, ""))
}

// Leader prints an election's leader, which may be nil.
func (p *Printer) Leader(name string, leader *lockbroker.Contender) {
	var view *contenderView
	if leader != nil {
		view = new(viewHolder(leader))
	}
	p.print(struct {
		Name   string         `json:"name"`
		Leader *contenderView `json:"leader"`
	}{name, view}, Escape(leader.GetValue())+"\n")
}
