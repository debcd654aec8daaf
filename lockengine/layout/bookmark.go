package layout

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"slices"
	"time"
)

// KeyLength is the size of the key that signs bookmarks.
const KeyLength = 32

const macLength = 16

// Bookmark says where a request's znodes are and what they hold, so that a resume need not read them.
// Its client keeps it. It is signed with the root's key, and covers whose request it is.
type Bookmark struct {
	Kind    Kind
	Attempt uint32
	// Held means that the request had been granted, and that no released znode was ahead of it.
	Held  bool
	Since int64
	// TTL is set in the handle of a durable lease.
	TTL time.Duration
	// Marks has one for each name.
	Marks []Mark
}

// Mark is one znode of a Bookmark.
type Mark struct{ Seq, Czxid, Token int64 }

// Signer writes and reads bookmarks.
type Signer struct{ mac hash.Hash }

// NewSigner takes the root's key.
func NewSigner(key []byte) Signer { return Signer{hmac.New(sha256.New, key)} }

// Sign returns a bookmark as its client keeps it.
func (s Signer) Sign(b Bookmark, identity, id string, names []string) []byte {
	held := int64(0)
	if b.Held {
		held = 1
	}
	out := make([]byte, 0, 16+24*len(b.Marks)+sha256.Size)
	for _, n := range [...]int64{int64(b.Kind.Class), int64(b.Kind.Permits), int64(b.Attempt), held, b.Since, int64(b.TTL)} {
		out = binary.AppendVarint(out, n)
	}
	for _, m := range b.Marks {
		out = binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(out, m.Seq), m.Czxid), m.Token)
	}
	return s.appendMAC(out, identity, id, names)
}

// Open reverses Sign. It reports false for anything that Sign did not give for this very request.
func (s Signer) Open(signed []byte, identity, id string, names []string) (Bookmark, bool) {
	body := signed[:max(len(signed)-macLength, 0)]
	if !hmac.Equal(s.appendMAC(slices.Clone(body), identity, id, names), signed) {
		return Bookmark{}, false
	}
	return parseBookmark(body, len(names)), true
}

func parseBookmark(body []byte, marks int) Bookmark {
	next := func() int64 {
		n, size := binary.Varint(body)
		body = body[max(size, 0):]
		return n
	}
	b := Bookmark{Kind: Kind{Class(next()), uint32(next())}, Attempt: uint32(next()), Held: next() == 1, Since: next(), TTL: time.Duration(next())}
	for range marks {
		b.Marks = append(b.Marks, Mark{next(), next(), next()})
	}
	return b
}

func (s Signer) appendMAC(body []byte, identity, id string, names []string) []byte {
	text := append(binary.AppendUvarint(make([]byte, 0, 192), uint64(len(body))), body...)
	for _, part := range append([]string{identity, id}, names...) {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	s.mac.Reset()
	s.mac.Write(text)
	return s.mac.Sum(body)[:len(body)+macLength]
}
