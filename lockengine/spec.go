package lockengine

import (
	"cmp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/inspect"
	"github.com/lockbroker/lockbroker/lockengine/layout"
)

// Forever is the Wait of a request that waits without limit.
const Forever time.Duration = -1

// The fixed limits of a request.
const (
	MaxNameBytes  = 512
	MaxNames      = layout.MaxNames
	MaxOwnerBytes = inspect.MaxOwnerBytes
	MaxValueBytes = 1024
	MaxPermits    = 1_000_000
	minLeaseID    = 16
	maxLeaseID    = 64
)

// Spec is what a client asks for.
type Spec struct {
	Names  []string
	Shared bool
	Unfair bool
	// Permits above zero asks for a semaphore.
	Permits  uint32
	Election bool
	Value    string
	Owner    string
	// Wait limits the wait. Zero is a try.
	Wait time.Duration
	// TTL is zero for a stream-bound lease.
	TTL, MinHold, MaxHold time.Duration
	// Detached asks for a durable lease, whatever its TTL.
	Detached bool
	// Identity is who asks. Only the same identity can resume.
	Identity string
	// Tenant is whose quota the request counts towards.
	Tenant string
	// LeaseID makes the request resumable.
	LeaseID []byte
	Resume  *Resume
	Scope   Scope
}

// Resume continues an earlier request.
type Resume struct {
	// Attempt is zero for a Detached request, which goes on from whatever it finds.
	Attempt uint32
	// Ticket is set if the request had been granted.
	Ticket []byte
	// Remaining is how much longer the client may rely on earlier promises.
	Remaining time.Duration
	// Bookmark may be empty, stale or forged.
	Bookmark []byte
	// HeldFor is, in a repeated release, how long the client had held the lock when it first released.
	HeldFor time.Duration
}

func (s *Spec) kind() layout.Kind {
	switch {
	case s.Shared:
		return layout.Kind{Class: layout.Shared}
	case s.Permits > 0:
		return layout.Kind{Class: layout.Semaphore, Permits: s.Permits}
	case s.Election:
		return layout.Kind{Class: layout.Election}
	default:
		return layout.Kind{Class: layout.Exclusive}
	}
}

func (s *Spec) canDowngrade(dirs []layout.Dir) bool {
	return !s.Unfair && s.kind().Class == layout.Exclusive && !slices.ContainsFunc(dirs, layout.Dir.Shared)
}

// handle returns the durable lease that the spec continues, if it does.
func (s *Spec) handle() (layout.Handle, bool) {
	return layout.HandleInTicket(cmp.Or(s.Resume, &Resume{}).Ticket, s.Names)
}

// ticket is nil unless the spec continues a request that was granted.
func (s *Spec) ticket() (*layout.Ticket, *Error) {
	if s.Resume == nil || len(s.Resume.Ticket) == 0 {
		return nil, nil
	}
	ticket, err := layout.ParseTicket(s.Resume.Ticket)
	if err != nil {
		return nil, fault.Errorf(Invalid, "resume.ticket: %v", err)
	}
	return &ticket, nil
}

// brokenRule returns the first rule that the spec breaks, or "".
func (s *Spec) brokenRule() string {
	several, semaphore := len(s.Names) > 1, s.Permits > 0
	switch {
	case len(s.Names) > MaxNames:
		return "names: at most 64 are allowed"
	case len(s.Scope.Holds) > MaxNames:
		return "scope.holds: at most 64 are allowed"
	case len(s.Owner) > MaxOwnerBytes:
		return "owner: must be at most 256 bytes"
	case len(s.Value) > MaxValueBytes:
		return "campaign.value: must be at most 1,024 bytes"
	case s.Permits > MaxPermits:
		return "permits: must be at most 1,000,000"
	case len(s.LeaseID) > 0 && (len(s.LeaseID) < minLeaseID || len(s.LeaseID) > maxLeaseID):
		return "lease_id: must be 16 to 64 bytes"
	case s.Resume != nil && len(s.LeaseID) == 0:
		return "resume: needs the lease_id of the first request"
	case s.Resume != nil && ((s.Resume.Attempt == 0 && !s.Detached) || s.Resume.Attempt >= layout.FirstDurableAttempt):
		return "resume.attempt: must be 1 or more, and below 2^31"
	case max(s.MinHold, s.MaxHold) > 0 && s.TTL == 0:
		return "min_hold, max_hold: need a ttl"
	case s.MaxHold > 0 && s.MinHold > s.MaxHold:
		return "min_hold: must not be above max_hold"
	case s.Unfair && (s.Shared || semaphore || s.Election || several):
		return "policy: unfair is for an exclusive lock on one name; every other kind depends on the queue's order"
	case semaphore && (s.Shared || s.Election || several):
		return "permits: a semaphore has one name, and no shared mode or campaign"
	case s.Election && (s.Shared || several):
		return "campaign: an election has one name and one leader"
	}
	return ""
}

// dirsOf checks a spec and returns the directory of each name.
func (e *Engine) dirsOf(s *Spec) ([]layout.Dir, *Error) {
	if rule := s.brokenRule(); rule != "" {
		return nil, fault.Errorf(Invalid, "%s", rule)
	}
	if len(s.Names) == 0 {
		return nil, fault.Errorf(Invalid, "name: must be 1 to %d bytes, and is empty", MaxNameBytes)
	}
	dirs := make([]layout.Dir, len(s.Names))
	for i, name := range s.Names {
		dir, err := e.dirOf(name)
		switch {
		case err != nil:
			return nil, err
		case slices.Contains(s.Names[:i], name):
			return nil, fault.Errorf(Invalid, "names: %q is given twice", name)
		case dir.Shared() && s.Unfair:
			return nil, fault.Errorf(Invalid, "policy: %q is shared with other lock libraries, which cannot see an unfair lock", name)
		case dir.Shared() && s.kind().Class != layout.Exclusive:
			return nil, fault.Errorf(Invalid, "name: %q is shared with other lock libraries, whose mutexes know only exclusive locks", name)
		}
		dirs[i] = dir
	}
	return dirs, nil
}

func (e *Engine) dirOf(name string) (layout.Dir, *Error) {
	if name == "" || len(name) > MaxNameBytes {
		return layout.Dir{}, fault.Errorf(Invalid, "name: must be 1 to %d bytes, and is %d", MaxNameBytes, len(name))
	}
	if !utf8.ValidString(name) {
		return layout.Dir{}, fault.Errorf(Invalid, "name: must be UTF-8")
	}
	dir, err := e.config.Layout.Dir(name)
	if err != nil {
		return dir, fault.Errorf(Invalid, "name: %v", err)
	}
	return dir, nil
}
