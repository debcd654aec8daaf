package layout

import (
	"crypto/sha256"
	"encoding/base32"
	"strings"
)

const (
	maxPlainSegment = 48
	readableLength  = 21
	hashMark        = "#"
	slashStandIn    = '~'
)

// Lower case and digits only: other libraries look for "lock-" and "__" in znode names.
var encoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// Segment turns a name into one path segment of at most 48 bytes. A short, plain name is only
// spelled with ~ for /. Any other keeps a readable start and gains a 128-bit hash.
func Segment(name string) (segment string, hashed bool) {
	if spelled, exact := spell(name); exact && len(name) <= maxPlainSegment && name != "." && name != ".." {
		return spelled, false
	}
	start, _ := spell(name[:min(len(name), readableLength)])
	sum := sha256.Sum256([]byte(name))
	return start + hashMark + encoding.EncodeToString(sum[:16]), true
}

// NameOf reverses Segment. It reports false for a hashed segment.
func NameOf(segment string) (name string, ok bool) {
	if strings.Contains(segment, hashMark) {
		return "", false
	}
	return strings.ReplaceAll(segment, string(slashStandIn), "/"), true
}

// MayStartWith reports whether the name behind a segment could start with prefix.
func MayStartWith(segment, prefix string) bool {
	if name, ok := NameOf(segment); ok {
		return strings.HasPrefix(name, prefix)
	}
	start, _ := spell(prefix[:min(len(prefix), readableLength)])
	return strings.HasPrefix(segment, start)
}

func spell(text string) (spelled string, exact bool) {
	out := []byte(text)
	exact = true
	for i, c := range out {
		switch {
		case c >= 'a' && c <= 'z', c >= 'A' && c <= 'Z', c >= '0' && c <= '9':
		case strings.IndexByte("-_.:@=+", c) >= 0:
		case c == '/':
			out[i] = slashStandIn
		default:
			out[i], exact = '_', false
		}
	}
	return string(out), exact
}
