package access

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const minTokenLength = 16

// tokens is keyed by hash, so the time that a lookup takes says nothing about any token.
type tokens map[tokenKey]bearer

type tokenKey [sha256.Size]byte

func keyOf(token string) tokenKey { return sha256.Sum256([]byte(token)) }

// ErrExpired is the refusal of a token that is still in the file, and so still says whose it is.
var ErrExpired = errors.New("the bearer token has expired")

type bearer struct {
	identity string
	// expires is zero for a token that does not.
	expires time.Time
	line    int
}

func withoutBOM(text []byte) []byte {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), text) // bad text fails its parser
	return decoded
}

// ReadSecret reads a file that holds one secret, without the space around it.
func ReadSecret(path string) (string, error) {
	text, err := os.ReadFile(path)
	return strings.TrimSpace(string(withoutBOM(text))), err
}

// parseTokens reads lines of IDENTITY TOKEN [EXPIRY]. Its errors quote nothing, since a secret may
// be in the wrong column.
func parseTokens(files ...[]byte) (tokens, error) {
	all, number := tokens{}, 0
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(withoutBOM(files[0])))) {
		number++
		fields := strings.Fields(line)
		for i, field := range fields {
			if strings.HasPrefix(field, "#") {
				fields = fields[:i]
				break
			}
		}
		if len(fields) == 0 {
			continue
		}
		if err := all.add(fields, number); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	if len(all) == 0 {
		return nil, errors.New("it has no token; expected lines of IDENTITY TOKEN [EXPIRY]")
	}
	return all, nil
}

var (
	// misjoined finds a separator that has become part of a token, or an expiry that has.
	misjoined = regexp.MustCompile(`[,;]$|(^|[,;|])\d{4}-\d\d-\d\d([Tt]\d\d:|$)`)
	wrapped   = regexp.MustCompile("^['`<].*['`>]$|\"")
)

func (t tokens) add(fields []string, line int) (err error) {
	if len(fields) < 2 || len(fields) > 3 ||
		strings.ContainsAny(fields[0], ",;") || strings.HasSuffix(fields[0], ":") || misjoined.MatchString(fields[1]) {
		return errors.New("expected IDENTITY TOKEN [EXPIRY], with only spaces between")
	}
	if wrapped.MatchString(fields[0]) || strings.ContainsAny(fields[0], curlyQuotes) || hasInvisible(fields[0]) {
		return errors.New("the identity must be without quotes and invisible characters")
	}
	token := fields[1]
	if len(token) < minTokenLength || wrapped.MatchString(token) || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return fmt.Errorf("a token must be %d or more printable ASCII characters, without quotes", minTokenLength)
	}
	b := bearer{identity: fields[0], line: line}
	if len(fields) == 3 {
		if b.expires, err = time.Parse(time.RFC3339, strings.ToUpper(fields[2])); err != nil {
			return errors.New("the expiry must be a time with a zone, such as 2030-01-31T00:00:00Z")
		}
	}
	key := keyOf(token)
	if earlier, taken := t[key]; taken {
		return fmt.Errorf("the same token is on line %d", earlier.line)
	}
	t[key] = b
	return nil
}

func (b bearer) expired(now time.Time) bool { return !b.expires.IsZero() && !now.Before(b.expires) }

func (t tokens) identify(key tokenKey, now time.Time) (string, error) {
	switch b, known := t[key]; {
	case !known:
		return "", errors.New("the bearer token is not known")
	case b.expired(now):
		return b.identity, ErrExpired
	default:
		return b.identity, nil
	}
}

func (t tokens) anyExpired(since, now time.Time) bool {
	for _, b := range t {
		if b.expired(now) && !b.expired(since) {
			return true
		}
	}
	return false
}
