package protocol

import pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"

// Action is one thing that the driver must do. Its Kind says which other fields are set.
type Action struct {
	Kind     Kind
	Stream   int // numbered from 1
	Tried    int // how many brokers have failed in this round
	Message  *pb.AcquireRequest
	Silent   bool
	Position uint32
	Outcome  Outcome
	Reason   pb.Reason
}

// Kind is what an Action asks for.
type Kind int

const (
	// Open opens Stream and sends Message on it. No other stream is open. It goes to the best-ranked
	// broker, leaving out those of this lease's last Tried streams.
	Open Kind = iota + 1
	// Send sends Message on Stream, after all that came before, even if it is still connecting.
	// The driver must not change it.
	Send
	// Close abandons Stream, which may have ended. If Silent, its connection may be dead.
	Close
	// Queued tells the caller its Position.
	Queued
	// Granted tells the caller that it holds the lock. Message is not set: see Machine.Grant.
	Granted
	// Extended says that a holder's deadline has moved. Exit and Abandon move it back.
	Extended
	// Downgraded tells the caller that its hold is now shared.
	Downgraded
	// Lost tells the caller to stop using the lock, for Reason.
	Lost
	// Overdue tells the caller to wait no longer for its release, which goes on until Done.
	Overdue
	// Done is the last action. It has an Outcome, and the Reason behind it if there is one.
	Done
)

// Outcome is how a lease ended.
type Outcome int

const (
	// Released means that a broker confirmed the release or withdrawal, or that none has the request.
	Released Outcome = iota + 1
	// Refused means that a broker turned the request down. That includes busy, and a broker that is
	// too old for it: see Machine.HoldsIgnored.
	Refused
	// LeaseLost means that the lock was granted and then lost.
	LeaseLost
	// Unavailable means that no broker gave an answer.
	Unavailable
)
