package security

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

// A withdrawal takes billing's right to acquire away. Its callers are then refused with code.
type withdrawal struct {
	apply func(*testing.T, *secured)
	code  codes.Code
}

var withdrawals = map[string]withdrawal{
	"rules": {func(t *testing.T, s *secured) {
		overwrite(t, s.rules, strings.Replace(rulesText, "identity: billing", "identity: another", 1))
	}, codes.PermissionDenied},
	"expiry": {func(t *testing.T, s *secured) {
		soon := time.Now().Add(2 * time.Second).Format(time.RFC3339)
		overwrite(t, s.list, strings.Replace(tokensText, billingToken, billingToken+" "+soon, 1))
	}, codes.Unauthenticated},
	"removal": {func(t *testing.T, s *secured) {
		overwrite(t, s.list, "ops "+opsToken)
	}, codes.Unauthenticated},
}

func (w withdrawal) takeEffect(t *testing.T, s *secured) {
	t.Helper()
	w.apply(t, s)
	ctx, conn := s.dial(t, billingToken, nil)
	harness.EventuallyEqual(t, "the withdrawal", w.code, func() codes.Code {
		return attempt(ctx, conn, pb.LockService_Inspect_FullMethodName, &pb.InspectRequest{Name: "billing/"})
	})
}

func (s *secured) open(t *testing.T, token string, request *pb.AcquireRequest) pb.LockService_AcquireClient {
	t.Helper()
	ctx, conn := s.dial(t, token, nil)
	ctx, cancel := context.WithTimeout(ctx, harness.Patience)
	t.Cleanup(cancel)
	stream, err := pb.NewLockServiceClient(conn).Acquire(ctx)
	must(t, err)
	_ = stream.Send(request) // a refusal shows in the answer
	return stream
}

func next(t *testing.T, stream pb.LockService_AcquireClient) *pb.AcquireResponse {
	t.Helper()
	answer, err := stream.Recv()
	must(t, err)
	return answer
}

// ending reads a stream that must not be granted, and returns its status.
func ending(t *testing.T, stream pb.LockService_AcquireClient) error {
	t.Helper()
	for {
		answer, err := stream.Recv()
		if err != nil {
			return err
		}
		if answer.GetGranted() != nil {
			t.Fatal("it is granted")
		}
	}
}

func resumable(name string) *pb.AcquireRequest {
	return &pb.AcquireRequest{Name: name, Ttl: durationpb.New(time.Hour), LeaseId: []byte(rand.Text())}
}

func resumed(request *pb.AcquireRequest, attempt uint32, ticket []byte) *pb.AcquireRequest {
	request = proto.CloneOf(request)
	request.Resume = &pb.Resume{Attempt: attempt, Ticket: ticket, Remaining: durationpb.New(time.Second)}
	return request
}

func awaitWaiters(t *testing.T, client *lockbroker.Client, name string, want uint32) {
	t.Helper()
	harness.EventuallyEqual(t, "the waiters", want, func() uint32 {
		state, err := client.Inspect(t.Context(), name)
		must(t, err)
		return state.GetWaiterCount()
	})
}

func acquireLater(t *testing.T, client *lockbroker.Client, name string) <-chan error {
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	outcome := make(chan error, 1)
	go func() {
		defer cancel()
		_, err := client.Acquire(ctx, name)
		outcome <- err
	}()
	return outcome
}

func TestWaitersWhoLoseTheRightAreShutOut(t *testing.T) {
	t.Parallel()
	for how, w := range withdrawals {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			s := startSecured(t)
			ops := s.as(t, opsToken)
			held, err := ops.Acquire(t.Context(), "billing/1")
			must(t, err)
			ofSDK := acquireLater(t, s.as(t, billingToken), "billing/1")
			awaitWaiters(t, ops, "billing/1", 1)
			var streams []pb.LockService_AcquireClient
			for _, request := range []*pb.AcquireRequest{
				{Name: "billing/1"}, {Name: "billing/1", Policy: pb.Policy_POLICY_UNFAIR}, {Names: []string{"billing/0", "billing/1"}},
				resumable("billing/1"),
			} {
				stream := s.open(t, billingToken, request)
				harness.Equal(t, "queued", next(t, stream).GetQueued() != nil, true)
				streams = append(streams, stream)
			}
			bystander := acquireLater(t, ops, "billing/1")

			w.apply(t, s)
			for _, stream := range streams {
				harness.Equal(t, "the status", status.Code(ending(t, stream)), w.code)
			}
			if err := <-ofSDK; !errors.Is(err, lockbroker.ErrDenied) {
				t.Errorf("the SDK's waiter got %v", err)
			}
			awaitWaiters(t, ops, "billing/1", 1)
			must(t, held.Release())
			must(t, <-bystander)
		})
	}
}

// The lock comes free before the broker has looked at its waiters again.
func TestNoGrantFollowsATokensExpiry(t *testing.T) {
	t.Parallel()
	s := startSecured(t)
	holder := s.open(t, opsToken, &pb.AcquireRequest{Name: "billing/1"})
	next(t, holder)
	waiter := s.open(t, billingToken, &pb.AcquireRequest{Name: "billing/1"})
	next(t, waiter)
	expiry := time.Now().Add(2 * time.Second)
	overwrite(t, s.list, strings.Replace(tokensText, billingToken, billingToken+" "+expiry.Format(time.RFC3339Nano), 1))
	harness.Eventually(t, "the reload", func() bool { return strings.Contains(s.Stderr(), "reloaded") })
	time.Sleep(time.Until(expiry))
	must(t, holder.Send(&pb.AcquireRequest{Release: true}))
	harness.Equal(t, "the status", status.Code(ending(t, waiter)), codes.Unauthenticated)
}

func TestHoldersWhoLoseTheRightKeepTheirLocks(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"rules", "expiry"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			s := startSecured(t)
			ofSDK, err := s.as(t, billingToken).Acquire(t.Context(), "billing/sdk", lockbroker.WithTTL(time.Minute))
			must(t, err)
			request := resumable("billing/1")
			grant := next(t, s.open(t, billingToken, request)).GetGranted()

			withdrawals[how].takeEffect(t, s)
			must(t, s.Restart())
			ops := s.as(t, opsToken)
			harness.Eventually(t, "the broker to serve", func() bool { return ops.Health(t.Context()) == nil })

			again := next(t, s.open(t, billingToken, resumed(request, 1, grant.GetTicket()))).GetGranted()
			harness.Equal(t, "the token after the resume", again.GetFencingToken(), grant.GetFencingToken())
			release := resumed(request, 2, grant.GetTicket())
			release.Release = true
			harness.Equal(t, "the repeated release", ending(t, s.open(t, billingToken, release)), io.EOF)
			harness.Equal(t, "a resume of the released lease",
				status.Code(ending(t, s.open(t, billingToken, resumed(request, 3, grant.GetTicket())))), withdrawals[how].code)

			harness.Eventually(t, "the SDK to resume", func() bool {
				current, _ := ops.Check(t.Context(), "billing/sdk", ofSDK.Token())
				return current
			})
			must(t, ofSDK.Release())
			for _, name := range []string{"billing/1", "billing/sdk"} {
				must(t, <-acquireLater(t, ops, name))
			}
		})
	}
}

func TestRemovedTokenKeepsItsOpenLeaseAndNothingElse(t *testing.T) {
	t.Parallel()
	s := startSecured(t)
	ctx, conn := s.dial(t, billingToken, nil)
	watch, err := pb.NewLockServiceClient(conn).Watch(ctx, &pb.WatchRequest{Name: "billing/2"})
	must(t, err)
	_, err = watch.Recv()
	must(t, err)
	request := resumable("billing/1")
	holder := s.open(t, billingToken, request)
	ticket := next(t, holder).GetGranted().GetTicket()

	withdrawals["removal"].takeEffect(t, s)
	harness.Equal(t, "a resume", status.Code(ending(t, s.open(t, billingToken, resumed(request, 1, ticket)))), codes.Unauthenticated)
	must(t, holder.Send(&pb.AcquireRequest{Heartbeat: 1}))
	harness.Equal(t, "renewed", next(t, holder).GetRenewed().GetValidFor() != nil, true)
	must(t, <-acquireLater(t, s.as(t, opsToken), "billing/2"))
	_, err = watch.Recv()
	harness.Equal(t, "the watch's status, on which an SDK calls again", status.Code(err), codes.Unavailable)
}

func TestWaiterOutlastsTheRotationOfItsToken(t *testing.T) {
	t.Parallel()
	const newToken = "a-new-secret-0123456789"
	s := startSecured(t)
	ops, tokenFile := s.as(t, opsToken), harness.TempFile(t, billingToken)
	held, err := ops.Acquire(t.Context(), "billing/1")
	must(t, err)
	standby := acquireLater(t, s.sdk(t, lockbroker.Options{TokenFile: tokenFile}), "billing/1")
	awaitWaiters(t, ops, "billing/1", 1)

	overwrite(t, tokenFile, newToken)
	time.Sleep(2 * time.Second) // an SDK reads the file once a second, and uses a call for as long
	withdrawal{func(t *testing.T, s *secured) {
		overwrite(t, s.list, strings.Replace(tokensText, billingToken, newToken, 1))
	}, codes.Unauthenticated}.takeEffect(t, s)
	must(t, held.Release())
	must(t, <-standby)
}

func TestForgedTicketGainsNothing(t *testing.T) {
	t.Parallel()
	for _, ttl := range []time.Duration{10 * time.Second, time.Hour} {
		t.Run(ttl.String(), func(t *testing.T) { forgeTickets(t, ttl) })
	}
}

func forgeTickets(t *testing.T, ttl time.Duration) {
	s := startSecured(t)
	theirs := resumable("payroll/1")
	theirs.Ttl = durationpb.New(ttl)
	first := next(t, s.open(t, opsToken, theirs)).GetGranted()
	holder := s.open(t, opsToken, resumed(theirs, 5, first.GetTicket()))
	next(t, holder)
	ours := next(t, s.open(t, billingToken, resumable("billing/1"))).GetGranted().GetTicket()
	guessed := layout.Ticket{ID: layout.ID("ops", theirs.GetLeaseId()), Token: first.GetFencingToken()}.Bytes()

	for _, name := range []string{"payroll/1", "payroll/free"} {
		theirs.Name = name
		want := fmt.Sprint(ending(t, s.open(t, billingToken, theirs)))
		for _, ticket := range [][]byte{nil, []byte("junk"), ours, guessed, first.GetTicket()} {
			for _, attempt := range []uint32{1, 9} {
				forged := resumed(theirs, attempt, ticket)
				answer, err := s.open(t, billingToken, forged).Recv()
				if fmt.Sprint(err) != want || len(status.Convert(err).Details()) != 1 {
					t.Errorf("%s, attempt %d, ticket %q: got %v, %v; want %s", name, attempt, ticket, answer, err, want)
				}
				if forged.Release = true; string(ticket) != "junk" {
					harness.Equal(t, "the answer to a release", ending(t, s.open(t, billingToken, forged)), io.EOF)
				}
			}
		}
	}
	current, err := s.as(t, opsToken).Check(t.Context(), "payroll/1", first.GetFencingToken())
	must(t, err)
	harness.Equal(t, "the holder's token is current", current, true)
	harness.Equal(t, "a loss in the log", strings.Contains(s.Stderr(), "lock lost"), false)
}
