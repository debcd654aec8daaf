package lockbroker

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lockbroker/lockbroker/clientsdk/go/protocol"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

const (
	// A broker has this long to answer a handle's call, after any wait. A renewal allows it only half
	// of the time that is left, but at least the minimum.
	handlePatience    = 5 * time.Second
	minHandlePatience = time.Second

	handlePrefix = "lb1."
	// maxHandle is above the length of a handle with the longest names.
	maxHandle = 48 << 10
)

// Handle is a lock that lasts for its ttl after the grant or the latest Renew, whatever becomes of
// this process and of the brokers. Nothing renews or releases it in the background. It is safe for
// concurrent use.
type Handle struct {
	client *Client
	names  []string
	text   func() string // a function, so that no printing of the fields shows it

	mu       sync.Mutex
	tokens   []int64
	deadline protocol.Time
	ended    error
}

// Handle restores a handle from its Text, in any process of the same identity. It asks no broker, so
// the handle has no token and is not Held until it has been renewed.
func (c *Client) Handle(text string) (*Handle, error) {
	text = strings.TrimSpace(text)
	rest, valid := strings.CutPrefix(text, handlePrefix)
	var parts []string
	for part := range strings.SplitSeq(rest, ".") {
		decoded, err := base64.RawURLEncoding.DecodeString(part)
		parts, valid = append(parts, string(decoded)), valid && err == nil && len(decoded) > 0
	}
	if !valid || len(parts) < 2 || len(text) > maxHandle {
		return nil, invalid(errors.New("the text is not that of a lease, or has been cut short"))
	}
	return &Handle{client: c, names: parts[1:], text: func() string { return text }}, nil
}

// Text returns what Client.Handle takes. Keep it secret: it is all that is needed to release the lock.
func (h *Handle) Text() string { return h.text() }

// String leaves the secret out.
func (h *Handle) String() string { return fmt.Sprintf("lease of %q", h.names) }

// Name returns the lock's name, or the first of several.
func (h *Handle) Name() string { return h.names[0] }

// Token returns the fencing token, as Lease.Token does, or 0 if it is not known yet.
func (h *Handle) Token() int64 { return append(h.Tokens(), 0)[0] }

// Tokens returns a token for each name. A restored handle learns only the first.
func (h *Handle) Tokens() []int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.tokens)
}

// Deadline returns until when nobody else is granted the lock, unless another process releases it.
// Go's clock does not count a suspend, so call this anew for each check.
func (h *Handle) Deadline() time.Time { return time.Now().Add(h.left()) }

// Held says whether the deadline is still ahead. A revocation shows only in Renew.
func (h *Handle) Held() bool { return h.left() > 0 }

func (h *Handle) left() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.deadline - now()
}

// Renew makes the lock last for its ttl from now. It is ErrLost if the lock has lapsed, been revoked,
// been released elsewhere or reached its maximum hold. After any other error the deadline stands.
func (h *Handle) Renew(ctx context.Context) error {
	errand := h.client.errand(slices.Min(h.names))
	errand.patience = func() time.Duration {
		if left := h.left(); left > 0 {
			return min(max(left/2, minHandlePatience), handlePatience)
		}
		return handlePatience
	}
	var sentAt protocol.Time
	var response *pb.RenewLeaseResponse
	err := errand.ask(ctx, func(ctx context.Context, conn *grpc.ClientConn, _ func()) (_ bool, err error) {
		sentAt = now()
		response, err = pb.NewLockServiceClient(conn).RenewLease(ctx, &pb.RenewLeaseRequest{Lease: h.Text()})
		return false, unlessUnknownCall(err)
	})
	if loss := asLoss(h.Name(), err); loss != nil {
		return h.end(loss)
	} else if err != nil {
		return err
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	if h.tokens == nil {
		h.tokens = []int64{response.GetFencingToken()}
	}
	if h.ended == nil {
		h.deadline = max(h.deadline, sentAt+response.GetValidFor().AsDuration())
	}
	return h.ended
}

// Release gives the lock up, and never frees a later holder's. It may be repeated, and should be after
// ErrUnavailable. wasHeld is false if the lease had already lapsed, or been revoked or released, which
// may have been by an earlier attempt whose answer was lost.
func (h *Handle) Release(ctx context.Context) (wasHeld bool, err error) {
	_ = h.end(ErrReleased)
	errand := h.client.errand(slices.Min(h.names))
	errand.patience = func() time.Duration { return handlePatience }
	return errand.releaseLease(ctx, h.Text())
}

func (c errand) releaseLease(ctx context.Context, text string) (wasHeld bool, err error) {
	err = c.ask(ctx, func(ctx context.Context, conn *grpc.ClientConn, _ func()) (bool, error) {
		response, err := pb.NewLockServiceClient(conn).ReleaseLease(ctx, &pb.ReleaseLeaseRequest{Lease: text})
		wasHeld = response.GetWasHeld()
		return false, unlessUnknownCall(err)
	})
	return wasHeld, err
}

// end returns the first cause.
func (h *Handle) end(why error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ended == nil {
		h.ended, h.deadline = why, min(h.deadline, now())
	}
	return h.ended
}

func unlessUnknownCall(err error) error {
	if status.Code(err) == codes.Unimplemented {
		return errNoLeaseCalls
	}
	return err
}

// asLoss returns nil unless a broker has said that the lease is gone.
func asLoss(name string, err error) *Error {
	if e := (*Error)(nil); errors.As(err, &e) && protocol.IsLoss(e.Reason) {
		return &Error{Kind: ErrLost, Reason: e.Reason, Message: fmt.Sprintf("%q: %s", name, e.Message), cause: e.cause}
	}
	return nil
}
