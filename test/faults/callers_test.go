package faults

import (
	"context"
	cryptorand "crypto/rand"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/faults/history"
)

// What callers count.
const (
	byCall        = "grants to unary calls"
	renewals      = "renewals by unary calls"
	lapses        = "leases left to lapse"
	repeatedCalls = "unary calls repeated"
	repliesLost   = repeatedCalls + ": as if the reply were lost"
)

// caller is a client with no SDK and no stream. It sends each call to any broker, until one answers.
type caller struct {
	*traffic
	id      int
	random  *rand.Rand
	brokers []pb.LockServiceClient
}

func (tr *traffic) newCaller(id int, c *cluster, random *rand.Rand) *caller {
	k := &caller{traffic: tr, id: id, random: random}
	reconnect := grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1, MaxDelay: 100 * time.Millisecond}, MinConnectTimeout: time.Second}
	for _, link := range c.hostLinks[id%hostCount] {
		conn, err := grpc.NewClient(link.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithConnectParams(reconnect))
		must(tr.t, err)
		tr.t.Cleanup(func() { _ = conn.Close() })
		k.brokers = append(k.brokers, pb.NewLockServiceClient(conn))
	}
	return k
}

// repeat returns when the attempt that was answered was sent. Besides what the faults lose, it loses
// one reply in eight itself.
func (k *caller) repeat(ctx context.Context, attempt func(context.Context, pb.LockServiceClient) error) (sent history.Time, err error) {
	for ; ctx.Err() == nil; k.count(repeatedCalls) {
		limited, cancel := context.WithTimeout(ctx, 100*time.Millisecond+upTo(k.random, 1500*time.Millisecond))
		sent = k.now()
		err = attempt(limited, pick(k.random, k.brokers))
		cancel()
		switch code := status.Code(err); {
		case code == codes.Unavailable, code == codes.DeadlineExceeded, code == codes.Canceled:
			sleep(ctx, 50*time.Millisecond)
		case k.random.IntN(8) == 0:
			k.count(repliesLost)
		default:
			return sent, err
		}
	}
	return sent, ctx.Err()
}

func (k *caller) lock(ctx context.Context) {
	q, ttl := pick(k.random, requestKinds), pick(k.random, k.ttls)
	m := &pb.AcquireLeaseRequest{
		Names: q.names, Permits: uint32(q.permits), Ttl: durationpb.New(ttl), Wait: durationpb.New(time.Duration(k.random.IntN(3)) * time.Second / 2),
		LeaseId: cryptorand.Text(), FirstAttempt: true,
	}
	if q.shared {
		m.Mode = pb.Mode_MODE_SHARED
	} else if q.campaign {
		m.Campaign = &pb.Campaign{}
	}
	hold := history.Hold{
		Client: k.id, Shared: q.shared, Permits: q.permits, Asked: k.now(),
		Queued: history.Never, Downgrading: history.Never, Downgraded: history.Never, Released: history.Never,
	}
	var grant *pb.AcquireLeaseResponse
	sent, err := k.repeat(ctx, func(ctx context.Context, broker pb.LockServiceClient) (err error) {
		grant, err = broker.AcquireLease(ctx, m)
		m.FirstAttempt = false
		return err
	})
	if hold.Granted = k.now(); err != nil {
		k.expect(ctx, err, "acquiring", q.names, codes.Aborted, codes.FailedPrecondition)
		return
	}
	hold.Until = sent + grant.GetWaited().AsDuration() + grant.GetValidFor().AsDuration()
	k.count(byCall)
	holds := func() []history.Hold { return holdsOf(hold, q.names, grant.GetFencingTokens()) }
	k.granted(holds())
	k.keep(ctx, grant.GetLease(), &hold, ttl)
	k.update(func() { k.history.Holds = append(k.history.Holds, holds()...) })
}

// keep renews a lease a few times, and then releases it or lets it lapse.
func (k *caller) keep(ctx context.Context, lease string, hold *history.Hold, ttl time.Duration) {
	for range k.random.IntN(3) {
		sleep(ctx, upTo(k.random, ttl/8))
		var renewed *pb.RenewLeaseResponse
		sent, err := k.repeat(ctx, func(ctx context.Context, broker pb.LockServiceClient) (err error) {
			renewed, err = broker.RenewLease(ctx, &pb.RenewLeaseRequest{Lease: lease})
			return err
		})
		if err != nil {
			k.expect(ctx, err, "renewing", hold, codes.FailedPrecondition)
			if reasonIn(err) == pb.Reason_REASON_LEASE_EXPIRED && k.now() < hold.Until {
				k.t.Errorf("at %v, before its deadline, a lease had expired: %v", k.now(), hold)
			}
			break
		}
		k.count(renewals)
		hold.Until = max(hold.Until, sent+renewed.GetValidFor().AsDuration())
	}
	if k.random.IntN(12) == 0 {
		k.count(lapses)
		return
	}
	hold.Until = min(hold.Until, k.now())
	_, err := k.repeat(ctx, func(ctx context.Context, broker pb.LockServiceClient) error {
		_, err := broker.ReleaseLease(ctx, &pb.ReleaseLeaseRequest{Lease: lease})
		return err
	})
	if k.expect(ctx, err, "releasing", hold, codes.OK); err == nil {
		hold.Released = k.now()
	}
}

func (k *caller) expect(ctx context.Context, err error, doing string, what any, allowed ...codes.Code) {
	if ctx.Err() == nil && (!slices.Contains(allowed, status.Code(err)) || reasonIn(err) == pb.Reason_REASON_KIND_MISMATCH) {
		k.t.Errorf("at %v, %s %v: %v", k.now(), doing, what, err)
	}
}

func reasonIn(err error) pb.Reason {
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			return pb.Reason(pb.Reason_value[info.GetReason()])
		}
	}
	return pb.Reason_REASON_UNSPECIFIED
}
