package layout

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"io"
	"strings"
)

const (
	idBytes  = 10
	idLength = idBytes * 8 / 5
	// SecretLength is the size of the secret behind a seal.
	SecretLength  = 16
	ticketVersion = 1
	ticketLength  = 1 + idLength + SecretLength + 8
)

// ID names a request's znodes. It is a hash, so a listing gives no lease id away, and it covers
// the caller's identity, so no other identity finds them.
func ID(identity string, leaseID []byte) string {
	sum := bind(identity, leaseID)
	id := encoding.EncodeToString(sum[:idBytes])
	// A dash follows the ID, and other libraries look for a number after "lock-".
	if start, confusing := strings.CutSuffix(id, "lock"); confusing {
		return start + "loc0"
	}
	return id
}

// Secrets is a source of them.
type Secrets struct{ Random io.Reader }

// Secret returns a new one.
func (s Secrets) Secret() (secret [SecretLength]byte) {
	_, _ = s.Random.Read(secret[:]) // a generator never fails
	return secret
}

// Key returns one for bookmarks.
func (s Secrets) Key() []byte {
	first, second := s.Secret(), s.Secret()
	return append(first[:], second[:]...)
}

// ID returns one that belongs to no lease id.
func (s Secrets) ID() string {
	secret := s.Secret()
	return ID("", secret[:])
}

// Seal is what a znode keeps of the secret that its grant reveals.
func Seal(identity string, secret [SecretLength]byte) []byte {
	sum := bind(identity, secret[:])
	return sum[:12]
}

func bind(identity string, secret []byte) [sha256.Size]byte {
	text := binary.AppendUvarint(make([]byte, 0, 128), uint64(len(identity)))
	return sha256.Sum256(append(append(text, identity...), secret...))
}

// Ticket proves a grant to any broker.
type Ticket struct {
	ID     string
	Secret [SecretLength]byte
	// Token says which of an unfair turn's grants this was.
	Token int64
}

// Opens reports whether the ticket comes from a grant to identity through the znode with that record.
func (t Ticket) Opens(record Record, identity string) bool {
	return subtle.ConstantTimeCompare(record.Seal, Seal(identity, t.Secret)) == 1
}

// Bytes is the ticket as a client keeps it.
func (t Ticket) Bytes() []byte {
	out := append(make([]byte, 0, ticketLength), ticketVersion)
	out = append(append(out, t.ID...), t.Secret[:]...)
	return binary.BigEndian.AppendUint64(out, uint64(t.Token))
}

// ParseTicket reverses Bytes.
func ParseTicket(data []byte) (Ticket, error) {
	if len(data) != ticketLength || data[0] != ticketVersion {
		return Ticket{}, errors.New("it is not a ticket from a grant")
	}
	id, rest := data[1:1+idLength], data[1+idLength:]
	return Ticket{
		ID:     string(id),
		Secret: [SecretLength]byte(rest),
		Token:  int64(binary.BigEndian.Uint64(rest[SecretLength:])),
	}, nil
}
