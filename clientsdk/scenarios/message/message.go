// Package message defines the lines of JSON between the scenarios and an adapter.
package message

// Request is a line from the driver. A nil field is left to the SDK's default.
type Request struct {
	ID     int    `json:"id,omitzero"`
	Op     string `json:"op,omitzero"`
	Client int    `json:"client,omitzero"`
	Lease  int    `json:"lease,omitzero"`
	Target int    `json:"target,omitzero"`

	Address   string `json:"address,omitzero"`
	TLS       bool   `json:"tls,omitzero"`
	CAFile    string `json:"ca_file,omitzero"`
	CertFile  string `json:"cert_file,omitzero"`
	KeyFile   string `json:"key_file,omitzero"`
	TokenFile string `json:"token_file,omitzero"`

	Name     *string  `json:"name,omitzero"`
	Names    []string `json:"names,omitzero"`
	WaitMS   *int     `json:"wait_ms,omitzero"`
	TTLMS    *int     `json:"ttl_ms,omitzero"`
	Owner    string   `json:"owner,omitzero"`
	Unfair   bool     `json:"unfair,omitzero"`
	Shared   bool     `json:"shared,omitzero"`
	Permits  *int     `json:"permits,omitzero"`
	Campaign *string  `json:"campaign,omitzero"`

	MinHoldMS *int    `json:"min_hold_ms,omitzero"`
	MaxHoldMS *int    `json:"max_hold_ms,omitzero"`
	Text      *string `json:"text,omitzero"`

	Inner          *Request `json:"inner,omitzero"`
	How            string   `json:"how,omitzero"`
	FailOnDeadlock bool     `json:"fail_on_deadlock,omitzero"`

	Prefix string `json:"prefix,omitzero"`
	Token  Token  `json:"token,omitzero"`
	File   string `json:"file,omitzero"`
	Times  int    `json:"times,omitzero"`
	MS     int    `json:"ms,omitzero"`
	Work   bool   `json:"work,omitzero"`

	Traceparent string `json:"traceparent,omitzero"`
	Tracestate  string `json:"tracestate,omitzero"`
}

// Response is a line from an adapter: an event if Event is set, and otherwise the reply.
type Response struct {
	ID    int    `json:"id"`
	Event string `json:"event,omitzero"`
	Error *Error `json:"error,omitzero"`

	Position int        `json:"position,omitzero"`
	Tokens   []Token    `json:"tokens,omitzero"`
	Held     bool       `json:"held,omitzero"`
	Current  bool       `json:"current,omitzero"`
	Lock     Lock       `json:"lock,omitzero"`
	Locks    []Lock     `json:"locks,omitzero"`
	Leader   *Contender `json:"leader,omitzero"`

	Text   string `json:"text,omitzero"`
	Shown  string `json:"shown,omitzero"`
	LeftMS int    `json:"left_ms,omitzero"`
}

// Error is a failure, sorted by the type that the SDK gave it.
type Error struct {
	Kind    string      `json:"kind"`
	Word    string      `json:"word,omitzero"`
	Message string      `json:"message"`
	Reason  string      `json:"reason,omitzero"`
	Holders []Contender `json:"holders,omitzero"`
	Cycle   []Step      `json:"cycle,omitzero"`
}

// Step is one wait in a deadlock.
type Step struct {
	Name      string `json:"name,omitzero"`
	BlockedBy string `json:"blocked_by,omitzero"`
}

// Lock is who holds and who awaits a name.
type Lock struct {
	Name    string      `json:"name"`
	Kind    string      `json:"kind,omitzero"`
	Permits int         `json:"permits,omitzero"`
	Holders []Contender `json:"holders,omitzero"`
	Waiters []Contender `json:"waiters,omitzero"`
}

// Contender is a holder or a waiter.
type Contender struct {
	Owner  string `json:"owner,omitzero"`
	Token  Token  `json:"token,omitzero"`
	Shared bool   `json:"shared,omitzero"`
	Unfair bool   `json:"unfair,omitzero"`
	Value  string `json:"value,omitzero"`

	ExpiresInMS int      `json:"expires_in_ms,omitzero"`
	Released    bool     `json:"released,omitzero"`
	WaitedMS    int      `json:"waited_ms,omitzero"`
	WaitsFor    []string `json:"waits_for,omitzero"`
}
