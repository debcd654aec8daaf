package lockengine

import "fmt"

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
	// State shows the holders behind a Busy, if they could be read.
	State *State

	busyOn *queue
}

func (e *Error) Error() string { return e.Message }

// Errorf builds an Error.
func Errorf(reason Reason, format string, args ...any) *Error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func refusedBy(err error) *Error {
	return Errorf(NoZooKeeper, "ZooKeeper refused the broker: %v", err)
}

var (
	errStopping = Errorf(Stopping, "the broker is stopping")
	errTooSlow  = Errorf(NoZooKeeper, "ZooKeeper did not answer in time")
	errVanished = Errorf(ZnodeDeleted, "the request's znode was deleted from outside, or a later resume took it")
	errRevoked  = Errorf(Revoked, "the lock was revoked")
	errUnproven = Errorf(SessionLost, "the broker can no longer prove that its ZooKeeper session is alive")
)
