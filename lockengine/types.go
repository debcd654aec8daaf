package lockengine

import (
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/internal/deadlock"
	"github.com/lockbroker/lockbroker/lockengine/internal/durable"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/inspect"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
)

// What the layers below define for the engine's callers.
type (
	Error     = fault.Error
	Reason    = fault.Reason
	State     = inspect.State
	Contender = inspect.Contender
	Page      = inspect.Page
	Observer  = inspect.Observer
	Path      = count.Path
	Hold      = durable.Hold
	HeldLock  = deadlock.Hold
	Step      = fault.Step
)

// Why a request fails or a lock is lost.
const (
	Busy              = fault.Busy
	Invalid           = fault.Invalid
	LimitExceeded     = fault.LimitExceeded
	NoZooKeeper       = fault.NoZooKeeper
	Stopping          = fault.Stopping
	SessionLost       = fault.SessionLost
	HolderUnreachable = fault.HolderUnreachable
	KindMismatch      = fault.KindMismatch
	LeaseExpired      = fault.LeaseExpired
	Revoked           = fault.Revoked
	ZnodeDeleted      = fault.ZnodeDeleted
)

var (
	errStopping        = fault.Errorf(Stopping, "the broker is stopping")
	errRevoked         = durable.ErrRevoked
	errCannotDowngrade = fault.Errorf(Invalid, "downgrade: needs a fair, exclusive lock that has been granted, outside shared directories")
	errUnproven        = fault.Errorf(SessionLost, "the broker can no longer prove that its ZooKeeper session is alive")
)

// Paths lists what Config.Took may hear of.
func Paths() []Path { return count.All }

// DriftMargin is the part of a span that is given up in case two clocks run at different rates.
func DriftMargin(span time.Duration) time.Duration { return session.DriftMargin(span) }
