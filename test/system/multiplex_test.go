package system

import (
	"fmt"
	"testing"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

func on(channel uint64, m *request) *pb.ChannelRequest {
	return &pb.ChannelRequest{Channel: channel, Message: m}
}

func TestChannelsOfOneCallAreSeparateStreams(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--max-streams-per-connection", "4")
	call, err := c.a.Multiplex(t.Context())
	must(t, err)
	var unread []*pb.ChannelResponse
	exchange := func(want string, requests ...*pb.ChannelRequest) {
		t.Helper()
		must(t, call.Send(&pb.MultiplexRequest{Requests: requests}))
		for len(unread) == 0 {
			batch, err := call.Recv()
			must(t, err)
			unread = batch.GetResponses()
		}
		got := fmt.Sprintf("%d %T", unread[0].GetChannel(), unread[0].GetMessage().GetEvent())
		if failure := unread[0].GetFailure(); failure != nil {
			got = fmt.Sprint(unread[0].GetChannel(), failure.GetReason(), len(failure.GetLock().GetHolders()))
		}
		harness.Equal(t, "the answer", got, want)
		unread = unread[1:]
	}
	const event = " *lockbrokerv1.AcquireResponse_"
	exchange("1"+event+"Granted", on(1, &request{Name: "job"}))
	exchange("2 REASON_INVALID_REQUEST 0", on(2, &request{Heartbeat: 1}))
	exchange("3 REASON_BUSY 1", on(2, &request{Name: "ended"}), on(3, &request{Name: "job", Wait: try}))
	exchange("7"+event+"Queued", on(7, &request{Name: "job"}))
	exchange("8"+event+"Granted", on(8, &request{Name: "other"}))
	exchange("9 REASON_LIMIT_EXCEEDED 0", on(9, &request{Name: "one too many"}))
	exchange("7"+event+"Granted", on(1, nil))
	exchange("7"+event+"Released", on(7, &request{Release: true}))
	harness.Equal(t, "the held names", fmt.Sprint(listAll(t, c.b, "", 10)), "[other]")
}

func TestCallThatNeverReadsLosesItsChannelsAndNothingElse(t *testing.T) {
	t.Parallel()
	client := dial(t, harness.StartDev(t).Addr())
	other, _ := hold(t, client, &request{Name: "other"})
	deaf, err := client.Multiplex(t.Context())
	must(t, err)
	must(t, deaf.Send(&pb.MultiplexRequest{Requests: []*pb.ChannelRequest{on(1, &request{Name: "job"})}}))
	harness.Eventually(t, "the grant", func() bool { return inspect(t, client, "job").GetHolderCount() == 1 })
	waiter := queue(t, client, &request{Name: "job"}, 1)

	for channel := uint64(2); waiter.pollGrant() == nil; {
		var batch pb.MultiplexRequest
		for ; len(batch.GetRequests()) < 1000; channel++ {
			batch.Requests = append(batch.Requests, on(channel, &request{})) // each earns a failure
		}
		if deaf.Send(&batch) != nil {
			waiter.granted()
			break
		}
		if channel > 1_000_000 {
			t.Fatal("a million unread answers were kept")
		}
	}
	other.release()
}
