package layout

import (
	"encoding/json"
	"time"
)

// Record is a queue znode's data.
type Record struct {
	Owner string `json:"owner,omitempty"`
	// Name is set where the directory is hashed.
	Name string `json:"name,omitempty"`
	// Value is a campaign's.
	Value string `json:"value,omitempty"`
	// Index orders the znodes that one Multi put in one directory.
	Index int64 `json:"index,omitempty"`
	// Pass is how often an unfair turn had been passed on when this was written.
	Pass int64 `json:"pass,omitempty"`
	// Seal is the hash of the secret that a grant reveals. Without one the lease cannot resume.
	Seal []byte `json:"seal,omitempty"`
	// Token and Since carry over from the first znode when it is replaced.
	Token int64 `json:"token,omitempty"`
	Since int64 `json:"since,omitempty"`
	// Held is set when a holder replaced its znode.
	Held    bool `json:"held,omitempty"`
	Unfair  bool `json:"unfair,omitempty"`
	Revoked bool `json:"revoked,omitempty"`
	// Others counts an unfair turn's further waiters, once their wait has lasted.
	Others int `json:"others,omitempty"`
	// Granted is when it began to hold, by ZooKeeper's clock, if that is not Since.
	Granted int64 `json:"granted,omitempty"`

	// The rest is for durable znodes. TTL counts from this write, and the holds from the grant.
	TTL     Millis `json:"ttl,omitempty"`
	MinHold Millis `json:"min_hold,omitempty"`
	MaxHold Millis `json:"max_hold,omitempty"`
	// Born is the grant's transaction as a token, once the first durable znode has been written again.
	Born int64 `json:"born,omitempty"`
	// Session is the last to have renewed it, which is told of a revocation.
	Session int64 `json:"session,omitempty"`
	// Released means that it stays only for its minimum hold.
	Released bool `json:"released,omitempty"`
}

// Millis is a span of time in a record.
type Millis int64

// MillisOf rounds up.
func MillisOf(span time.Duration) Millis {
	return Millis((span + time.Millisecond - 1) / time.Millisecond)
}

// Duration reverses MillisOf.
func (m Millis) Duration() time.Duration { return time.Duration(m) * time.Millisecond }

// Encode returns v, which is one of this package's types, as a znode's data.
func Encode[T Record | Question | Answer | Shares | Wait | Pointer](v T) []byte {
	data, _ := json.Marshal(v) //nolint:errchkjson // these types hold nothing that JSON cannot
	return data
}

// Decode reverses Encode.
func Decode[T Record | Question | Answer | Shares | Wait | Pointer](data []byte) (v T, err error) {
	err = json.Unmarshal(data, &v)
	return v, err
}

// Question is the data of a znode through which one broker asks another about a name's holders.
type Question struct {
	Name string `json:"name"`
	// Token limits the question to one holder.
	Token  int64 `json:"token,omitempty"`
	Revoke bool  `json:"revoke,omitempty"`
	// Wait asks instead whether that wait goes on, and any token says yes. Nudge has it look for a deadlock.
	Wait  string `json:"wait,omitempty"`
	Nudge bool   `json:"nudge,omitempty"`
}

// Answer replaces a Question in its znode.
type Answer struct {
	Tokens []int64 `json:"tokens"`
}
