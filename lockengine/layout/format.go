package layout

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A token is a zxid and an index, 20 bits of epoch, 32 of counter and 11 of index, plus an offset.
const (
	indexBits = 11
	// MaxIndex is the highest index in a token.
	MaxIndex = 1<<indexBits - 1
	// TurnTokens is how many indexes an unfair turn reserves.
	TurnTokens = 1024
	// floorMargin allows for 64 leader elections that the source of a floor has missed.
	floorMargin = 64 << (32 + indexBits)
	// MaxFloor leaves half of all tokens to come.
	MaxFloor = math.MaxInt64 / 2
)

// Format is the content of the format znode. It says how tokens are made.
type Format struct {
	// Offset is above zero once ZooKeeper has been rebuilt. Tokens up to it are from before that.
	Offset int64
}

// FormatAbove returns a format whose tokens are all well above floor.
func FormatAbove(floor int64) Format { return Format{Offset: floor + floorMargin} }

// ParseFormat reverses Bytes.
func ParseFormat(data []byte) (Format, error) {
	digits, raised := strings.CutPrefix(string(data), "2 ")
	if offset, err := strconv.ParseUint(digits, 10, 63); raised && err == nil {
		return Format{Offset: int64(offset)}, nil
	} else if string(data) != "1" {
		return Format{}, fmt.Errorf("it has format %.20q, and this broker knows only 1 and 2", data)
	}
	return Format{}, nil
}

// Bytes has another number with an offset, so that brokers that know of none refuse the root.
func (f Format) Bytes() []byte {
	if f.Offset == 0 {
		return []byte("1")
	}
	return fmt.Append(nil, "2 ", f.Offset)
}

// MaxZxid is the highest zxid that fits in a token.
func (f Format) MaxZxid() int64 { return (math.MaxInt64-f.Offset)>>indexBits - 1 }

// EpochTooHigh is the error for a zxid above MaxZxid.
func EpochTooHigh(zxid int64) error {
	return fmt.Errorf("ZooKeeper's epoch, %d, is too high to make fencing tokens from: use an ensemble whose epoch is well below 2^20", zxid>>32)
}

// Token is the lowest token that a transaction can make.
func (f Format) Token(zxid int64) int64 { return f.Offset + zxid<<indexBits }

// FirstToken is the token of the znode that czxid created, or the first of its turn.
func (f Format) FirstToken(r Record, czxid int64) int64 {
	if r.Token != 0 {
		return r.Token
	}
	return f.Token(czxid) + r.Index
}
