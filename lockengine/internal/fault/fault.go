// Package fault is the failures that every layer of the engine reports.
package fault

import (
	"errors"
	"fmt"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/store"
)

// Reason classifies an Error.
type Reason int

// Why a request fails or a lock is lost.
const (
	Busy Reason = iota + 1
	Invalid
	LimitExceeded
	NoZooKeeper
	Stopping
	SessionLost
	HolderUnreachable
	KindMismatch
	LeaseExpired
	Revoked
	ZnodeDeleted
)

// Error is every failure that the engine reports.
type Error struct {
	Reason  Reason
	Message string
	// RetryAfter, if above zero, says that a LimitExceeded will pass.
	RetryAfter time.Duration
	// Deadlock is the cycle that a Busy wait was part of.
	Deadlock []Step
}

// Step is one wait in a deadlock. Whoever blocks it waits in the next.
type Step struct {
	Name      string `json:"waits_for"`
	BlockedBy string `json:"blocked_by"`
}

func (e *Error) Error() string { return e.Message }

// Errorf builds an Error.
func Errorf(reason Reason, format string, args ...any) *Error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Refusal describes an error of ZooKeeper's own. It is nil if err is.
func Refusal(err error) *Error {
	if err == nil {
		return nil
	}
	reason := NoZooKeeper
	if errors.Is(err, store.ErrQuota) || errors.Is(err, store.ErrTooLarge) {
		reason = LimitExceeded
	}
	return Errorf(reason, "ZooKeeper refused the broker: %v", err)
}

// The failures that more than one layer reports.
var (
	ErrTooSlow     = Errorf(NoZooKeeper, "ZooKeeper did not answer in time")
	ErrVanished    = Errorf(ZnodeDeleted, "the request's znode was deleted from outside, or a later resume took it")
	ErrSessionFull = &Error{Reason: LimitExceeded, Message: "the broker's ZooKeeper session is full", RetryAfter: 100 * time.Millisecond}
)
