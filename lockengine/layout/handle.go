package layout

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"
)

// FirstDurableAttempt and those above it are in the names of persistent queue znodes. No resume has so
// late a one, so a broker that knows only ephemeral znodes never takes them over.
const FirstDurableAttempt = 1 << 31

// DurableAttempt returns a random one, so that a lease id that is used again makes another name.
func (s Secrets) DurableAttempt() uint32 {
	secret := s.Secret()
	return FirstDurableAttempt | binary.BigEndian.Uint32(secret[:])
}

// Durable reports whether the znode is persistent, and lasts for the ttl in its record.
func (z Znode) Durable() bool { return z.Attempt >= FirstDurableAttempt }

// MaxNames is how many names one request may have.
const MaxNames = 64

const (
	handlePrefix         = "lb1."
	durableTicketVersion = 2
)

// Handle names a durable lease. Whoever has it, and the same identity, can renew and release it.
type Handle struct {
	ID    string
	Names []string
	// Bookmark is signed, and has the lease's TTL.
	Bookmark []byte
}

// ClaimedToken is the lease's first token, if the handle is genuine.
func (h Handle) ClaimedToken() int64 { return parseBookmark(h.Bookmark, 1).Marks[0].Token }

// Ticket is the handle for a stream, whose resumes repeat the names.
func (h Handle) Ticket() []byte {
	return slices.Concat([]byte{durableTicketVersion}, []byte(h.ID), h.Bookmark)
}

// HandleInTicket reverses Ticket. It reports false for any other kind of ticket.
func HandleInTicket(ticket []byte, names []string) (Handle, bool) {
	if len(ticket) <= idLength || ticket[0] != durableTicketVersion {
		return Handle{}, false
	}
	return Handle{ID: string(ticket[1 : 1+idLength]), Names: names, Bookmark: ticket[1+idLength:]}, true
}

// String is the handle as a client keeps it.
func (h Handle) String() string {
	parts := []string{base64.RawURLEncoding.EncodeToString(h.Ticket())}
	for _, name := range h.Names {
		parts = append(parts, base64.RawURLEncoding.EncodeToString([]byte(name)))
	}
	return handlePrefix + strings.Join(parts, ".")
}

// ParseHandle reverses String, and ignores white space around it.
func ParseHandle(text string) (Handle, bool) {
	rest, ok := strings.CutPrefix(strings.TrimSpace(text), handlePrefix)
	var parts []string
	for part := range strings.SplitSeq(rest, ".") {
		decoded, err := base64.RawURLEncoding.DecodeString(part)
		parts, ok = append(parts, string(decoded)), ok && err == nil
	}
	h, isTicket := HandleInTicket([]byte(parts[0]), parts[1:])
	return h, ok && isTicket && len(h.Names) > 0 && len(h.Names) <= MaxNames
}
