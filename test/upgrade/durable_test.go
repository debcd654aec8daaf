package upgrade

import (
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

// The released broker knows only ephemeral znodes. These leases have persistent ones.

var durableTTL = durationpb.New(10 * time.Minute)

func dial(t *testing.T, broker *harness.Broker) pb.LockServiceClient {
	conn, err := grpc.NewClient(broker.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return pb.NewLockServiceClient(conn)
}

func stop(t *testing.T, broker *harness.Broker) {
	_, err := broker.Terminate()
	must(t, err)
}

func TestReleasedBrokersNeverGrantOverADurableLease(t *testing.T) {
	t.Parallel()
	root := harness.UniqueRoot(t)
	granter, old := today.serve(t, root, harness.FreeAddr()), released.connect(t, released.serve(t, root, harness.FreeAddr()).Addr())
	api, grants, waiters := dial(t, granter), map[string]*pb.AcquireLeaseResponse{}, map[string]call{}
	for name, m := range map[string]*pb.AcquireLeaseRequest{
		"fair": {}, "fair-unfair": {}, "writer": {}, "legacy/lock": {}, strings.Repeat("é/", 150): {},
		"reader": {Mode: pb.Mode_MODE_SHARED}, "semaphore": {Permits: 1}, "election": {Campaign: &pb.Campaign{Value: "a"}},
		"several": {Names: []string{"several", "more"}},
	} {
		if m.Ttl = durableTTL; m.Names == nil {
			m.Name = name
		}
		var err error
		grants[name], err = api.AcquireLease(t.Context(), m)
		must(t, err)
		waiters[name] = old.queue(named(name, kinds[name].waiter))
	}

	stop(t, granter) // which ends its sessions
	for name := range grants {
		old.isBusy(named(name, kinds[name].waiter))
	}
	api = dial(t, today.serve(t, root, harness.FreeAddr()))
	for name, grant := range grants {
		_, err := api.RenewLease(t.Context(), &pb.RenewLeaseRequest{Lease: grant.GetLease()})
		must(t, err)
		old.isBusy(named(name, kinds[name].waiter))
		harness.Equal(t, "an early answer for "+name, waiters[name].answered(), false)
		_, err = api.ReleaseLease(t.Context(), &pb.ReleaseLeaseRequest{Lease: grant.GetLease()})
		must(t, err)
		if token := int64(waiters[name].token()); token <= grant.GetFencingToken() {
			t.Errorf("%s: token %d follows %d", name, token, grant.GetFencingToken())
		}
	}

	_, err := api.AcquireLease(t.Context(), &pb.AcquireLeaseRequest{Name: "lapses", Ttl: durationpb.New(time.Second)})
	must(t, err)
	old.hold(fields{"name": "lapses"})
}

func TestReleasedBrokersCannotResumeADurableLease(t *testing.T) {
	t.Parallel()
	root := harness.UniqueRoot(t)
	api, oldBroker := dial(t, today.serve(t, root, harness.FreeAddr())), released.serve(t, root, harness.FreeAddr())
	// answer is the first that is not a position, or nil at the stream's end.
	answer := func(client pb.LockServiceClient, m *pb.AcquireRequest) *pb.AcquireResponse {
		stream, err := client.Acquire(t.Context())
		must(t, err)
		must(t, stream.Send(m))
		for {
			if event, _ := stream.Recv(); event.GetQueued() == nil {
				return event
			}
		}
	}
	first := &pb.AcquireRequest{Name: "job", Ttl: durableTTL, Wait: durationpb.New(0), LeaseId: []byte(rand.Text())}
	grant := answer(api, first).GetGranted()
	harness.Equal(t, "durable", grant.GetDurable(), true)
	resume := func(attempt uint32, ticket []byte) *pb.AcquireRequest {
		m := proto.CloneOf(first)
		m.Resume = &pb.Resume{Attempt: attempt, Ticket: ticket, Remaining: durationpb.New(time.Millisecond)}
		return m
	}
	znode := func() string {
		state, err := api.Inspect(t.Context(), &pb.InspectRequest{Name: "job"})
		must(t, err)
		harness.Equal(t, "the holders", state.GetLock().GetHolderCount(), 1)
		return state.GetLock().GetHolders()[0].GetZnode()
	}

	before, old := znode(), dial(t, oldBroker)
	// Without a ticket, it is a client that never heard of its grant.
	for i, ticket := range [][]byte{grant.GetTicket(), nil} {
		harness.Equal(t, "a grant by the released broker", answer(old, resume(uint32(i+1), ticket)).GetGranted(), nil)
	}
	stop(t, oldBroker)
	harness.Equal(t, "the znode", znode(), before)
	harness.Equal(t, "the token after a resume", answer(api, resume(3, grant.GetTicket())).GetGranted().GetFencingToken(), grant.GetFencingToken())
}
