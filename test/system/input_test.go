package system

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

func TestBadRequestsNameTheirFaultAndDisturbNobody(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--first-message-timeout", "3s")
	minus, id := durationpb.New(-time.Second), []byte("0123456789abcdef")
	unfair, shared := pb.Policy_POLICY_UNFAIR, pb.Mode_MODE_SHARED
	bad := []struct {
		field string
		m     *request
	}{
		{"name", &request{}},
		{"name", &request{Name: strings.Repeat("x", 513)}},
		{"name", &request{Names: []string{"x", ""}}},
		{"names", &request{Name: "x", Names: []string{"y"}}},
		{"names", &request{Names: []string{"x", "y", "x"}}},
		{"names", &request{Names: strings.Split(strings.Repeat("x", 65), "")}},
		{"wait", &request{Name: "x", Wait: minus}},
		{"wait", &request{Name: "x", Wait: &durationpb.Duration{Seconds: 1, Nanos: -1}}},
		{"ttl", &request{Name: "x", Ttl: minus}},
		{"ttl", &request{Name: "x", Ttl: try}},
		{"policy", &request{Name: "x", Policy: 7}},
		{"mode", &request{Name: "x", Mode: -1}},
		{"owner", &request{Name: "x", Owner: strings.Repeat("x", 257)}},
		{"heartbeat", &request{Heartbeat: 1}},
		{"release", &request{Release: true}},
		{"release", &request{Name: "x", Release: true}},
		{"downgrade", &request{Downgrade: true}},
		{"policy", &request{Name: "x", Policy: unfair, Mode: shared}},
		{"policy", &request{Name: "x", Policy: unfair, Permits: 2}},
		{"policy", &request{Names: []string{"x", "y"}, Policy: unfair}},
		{"permits", &request{Name: "x", Permits: 2, Mode: shared}},
		{"campaign", &request{Name: "x", Campaign: &pb.Campaign{}, Mode: shared}},
		{"campaign.value", &request{Name: "x", Campaign: &pb.Campaign{Value: strings.Repeat("x", 1025)}}},
		{"lease_id", &request{Name: "x", LeaseId: id}},
		{"lease_id", &request{Name: "x", Ttl: longTTL, LeaseId: id[:15]}},
		{"resume", &request{Name: "x", Ttl: longTTL, Resume: &pb.Resume{Attempt: 1}}},
		{"resume.attempt", &request{Name: "x", Ttl: longTTL, LeaseId: id, Resume: &pb.Resume{}}},
		{"resume.remaining", &request{Name: "x", Ttl: longTTL, LeaseId: id, Resume: &pb.Resume{Attempt: 1, Ticket: id}}},
		{"resume.ticket", &request{Name: "x", Ttl: longTTL, LeaseId: id, Resume: &pb.Resume{Attempt: 1, Ticket: id, Remaining: try}}},
	}
	silent, closed := open(t, c.a), open(t, c.a)
	must(t, closed.stream.CloseSend())
	var refused, good []*call
	for i, tc := range bad {
		refused = append(refused, open(t, c.a, tc.m))
		good = append(good, open(t, c.a, &request{Name: fmt.Sprint("good", i)}))
	}
	for i, tc := range bad {
		message := refused[i].fails(codes.InvalidArgument, pb.Reason_REASON_INVALID_REQUEST).Message()
		if !strings.HasPrefix(message, tc.field+": ") {
			t.Errorf("%v: %q does not name %s", tc.m, message, tc.field)
		}
		good[i].granted()
		good[i].release()
	}
	silent.fails(codes.InvalidArgument, pb.Reason_REASON_INVALID_REQUEST)
	closed.fails(codes.InvalidArgument, pb.Reason_REASON_INVALID_REQUEST)

	for _, later := range []*request{{Name: "y"}, {}, {Heartbeat: 1}, {Release: true, Heartbeat: 1}, {Release: true, Owner: "me"}, {Downgrade: true}} {
		holder, _ := hold(t, c.a, &request{Name: "x", Mode: shared})
		holder.send(later)
		holder.lost(pb.Reason_REASON_INVALID_REQUEST)
		holder.fails(codes.InvalidArgument, pb.Reason_REASON_INVALID_REQUEST)
	}
	c.awaitNoLitter(t)
}

func TestLimitsRefuseAndNameThemselves(t *testing.T) {
	t.Parallel()
	broker := harness.StartDev(t, "--max-waiters", "2", "--max-streams-per-connection", "4", "--max-streams", "6",
		"--max-heartbeat-rate", "2", "--max-ttl", "10m")
	first, second := dial(t, broker.Addr()), dial(t, broker.Addr())
	refused := func(c *call, flag string) {
		t.Helper()
		if message := c.fails(codes.ResourceExhausted, pb.Reason_REASON_LIMIT_EXCEEDED).Message(); !strings.Contains(message, flag+")") {
			t.Errorf("%q does not name %s", message, flag)
		}
	}
	refused(open(t, first, &request{Name: "x", Ttl: durationpb.New(time.Millisecond)}), "--min-ttl")
	refused(open(t, first, &request{Name: "x", Ttl: durationpb.New(time.Hour)}), "--max-ttl")
	harness.Equal(t, "the status of a huge message", status.Code(open(t, first, &request{Name: strings.Repeat("x", 1<<20)}).end()), codes.ResourceExhausted)

	flood, _ := hold(t, first, &request{Name: "flood", Ttl: longTTL})
	for i := range uint64(200) {
		flood.send(&request{Heartbeat: i + 1})
	}
	flood.lost(pb.Reason_REASON_LIMIT_EXCEEDED)
	refused(flood, "--max-heartbeat-rate")

	holder, _ := hold(t, first, &request{Name: "x"})
	waiter := queue(t, first, &request{Name: "x"}, 1)
	refused(open(t, first, &request{Name: "x"}), "--max-waiters")
	hold(t, first, &request{Name: "c"})
	hold(t, first, &request{Name: "d"})
	refused(open(t, first, &request{Name: "e"}), "--max-streams-per-connection")
	hold(t, second, &request{Name: "e"})
	hold(t, second, &request{Name: "f"})
	refused(open(t, second, &request{Name: "g"}), "--max-streams")

	holder.release()
	waiter.granted()
}

func TestCostlyStreamsHaveLowerLimits(t *testing.T) {
	t.Parallel()
	for flag, ttl := range map[string]*durationpb.Duration{"--max-calls": nil, "--max-durable-streams": durationpb.New(time.Hour)} {
		t.Run(flag, func(t *testing.T) {
			broker := harness.StartDev(t, flag, "4")
			first, second := dial(t, broker.Addr()), dial(t, broker.Addr())
			refused := func(c *call, limit string) {
				t.Helper()
				if message := c.fails(codes.ResourceExhausted, pb.Reason_REASON_LIMIT_EXCEEDED).Message(); !strings.Contains(message, limit) {
					t.Errorf("%q does not name %s", message, limit)
				}
			}
			holder, _ := hold(t, first, &request{Name: "a", Ttl: ttl})
			waiter := queue(t, first, &request{Name: "a", Ttl: ttl}, 1)
			hold(t, first, &request{Name: "b", Ttl: ttl})
			refused(open(t, first, &request{Name: "c", Ttl: ttl}), "(--client-share of "+flag+")")
			hold(t, second, &request{Name: "c", Ttl: ttl})
			refused(open(t, second, &request{Name: "d", Ttl: ttl}), "("+flag+")")

			holder.release()
			waiter.granted()
			hold(t, second, &request{Name: "d", Ttl: ttl})
			refused(open(t, second, &request{Name: "e", Ttl: ttl}), "("+flag+")")
		})
	}
}

func TestClientThatNeverReadsSlowsNobody(t *testing.T) {
	t.Parallel()
	broker := harness.StartDev(t, "--max-heartbeat-rate", "1000000")
	client := dial(t, broker.Addr())
	deaf, err := client.Acquire(t.Context())
	must(t, err)
	must(t, deaf.Send(&request{Name: "deaf", Ttl: longTTL}))
	for i := range uint64(30_000) { // the renewals far exceed the stream's window
		must(t, deaf.Send(&request{Heartbeat: i + 1}))
		if i%1000 == 0 {
			other, _ := hold(t, client, &request{Name: "other"})
			other.release()
		}
	}
	must(t, deaf.Send(&request{Release: true}))
	hold(t, client, &request{Name: "deaf"})
}
