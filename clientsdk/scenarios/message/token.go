package message

import "strconv"

// Token is a fencing token. It travels as a string, since a JSON number may be read as a double.
type Token int64

// MarshalText writes the token in decimal.
func (t Token) MarshalText() ([]byte, error) { return strconv.AppendInt(nil, int64(t), 10), nil }

// UnmarshalText reads a token in decimal.
func (t *Token) UnmarshalText(text []byte) error {
	n, err := strconv.ParseInt(string(text), 10, 64)
	*t = Token(n)
	return err
}
