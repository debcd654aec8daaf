package system

import (
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"

	"github.com/lockbroker/lockbroker/test/harness"
)

func TestReadersAndWritersGoInOrder(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	write, read := &request{Name: "doc"}, &request{Name: "doc", Mode: pb.Mode_MODE_SHARED}

	writer1, token1 := hold(t, c.a, write)
	reader1, reader2 := queue(t, c.b, read, 1), queue(t, c.a, read, 2)
	writer2, lateReader := queue(t, c.b, write, 3), queue(t, c.a, read, 4)

	writer1.release()
	rising(t, token1, reader1.granted().GetFencingToken())
	readToken := reader2.granted().GetFencingToken()
	reader2.release()
	stillWaiting(writer2, lateReader)
	reader1.release()
	token2 := writer2.granted().GetFencingToken()
	stillWaiting(lateReader)
	writer2.release()
	rising(t, token1, readToken, token2, lateReader.granted().GetFencingToken())
}

func TestDowngradeLeavesNoGap(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	holder, token := hold(t, c.a, &request{Name: "doc"})
	reader := queue(t, c.b, &request{Name: "doc", Mode: pb.Mode_MODE_SHARED}, 1)
	writer := queue(t, c.b, &request{Name: "doc"}, 2)

	holder.send(&request{Downgrade: true})
	holder.next("downgraded", func(e *pb.AcquireResponse) bool { return e.GetDowngraded() != nil })
	reader.granted()
	reader.release()
	stillWaiting(writer)
	now := inspect(t, c.b, "doc").GetHolders()[0]
	harness.Equal(t, "the mode", now.GetMode(), pb.Mode_MODE_SHARED)
	harness.Equal(t, "the token", now.GetFencingToken(), token)

	holder.release()
	writer.granted()
	writer.release()
	c.awaitNoLitter(t)
}

func TestSemaphoreAdmitsItsPermits(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	pool := &request{Name: "pool", Permits: 3}
	first, token1 := hold(t, c.a, pool)
	second, token2 := hold(t, c.b, pool)
	_, token3 := hold(t, c.a, pool)
	fourth, fifth := queue(t, c.b, pool, 1), queue(t, c.a, pool, 2)
	open(t, c.b, &request{Name: "pool", Permits: 3, Wait: try}).busy()

	first.release() // not the one just ahead of the waiter
	token4 := fourth.granted().GetFencingToken()
	stillWaiting(fifth)
	second.cancel()
	rising(t, token1, token2, token3, token4, fifth.granted().GetFencingToken())
	harness.Equal(t, "holders", inspect(t, c.a, "pool").GetHolderCount(), 3)
}

func TestContendersMustAgreeOnTheKind(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	kinds := []func(name string) *request{
		func(name string) *request { return &request{Name: name, Policy: pb.Policy_POLICY_UNFAIR} },
		func(name string) *request { return &request{Name: name, Permits: 2} },
		func(name string) *request { return &request{Name: name, Permits: 3} },
		func(name string) *request { return &request{Name: name, Campaign: &pb.Campaign{}} },
	}
	for i, held := range kinds {
		name := fmt.Sprint("name", i)
		holder, _ := hold(t, c.a, held(name))
		for j, asked := range kinds {
			for _, client := range []pb.LockServiceClient{c.a, c.b} {
				if i != j {
					open(t, client, asked(name)).fails(codes.FailedPrecondition, pb.Reason_REASON_KIND_MISMATCH)
				}
			}
		}
		holder.release()
	}
	c.awaitNoLitter(t)
}

func TestSeveralNamesAreAllOrNone(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	holder, token := hold(t, c.a, &request{Name: "y"})
	open(t, c.b, &request{Names: []string{"x", "y"}, Wait: try}).busy()
	x, _ := hold(t, c.a, &request{Name: "x", Wait: try})
	x.release()

	both := queue(t, c.b, &request{Names: []string{"x", "y"}}, 1)
	holder.release()
	tokens := both.granted().GetFencingTokens()
	harness.Equal(t, "the number of tokens", len(tokens), 2)
	rising(t, token, tokens[1])
	for _, name := range []string{"x", "y"} {
		open(t, c.a, &request{Name: name, Wait: try}).busy()
	}
	both.release()
	c.awaitNoLitter(t)
}

// LOCKBROKER_TEST_CHURN makes this run longer, such as for 1m.
func TestOverlappingSetsOfNamesNeverDeadlock(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	length, err := time.ParseDuration(os.Getenv("LOCKBROKER_TEST_CHURN"))
	if err != nil {
		length = 2 * time.Second
	}
	seed, end := rand.Uint64(), time.Now().Add(length)
	var inUse [12]atomic.Bool
	var grants atomic.Int64
	var clients sync.WaitGroup
	sdks := [2]*lockbroker.Client{newSDK(t, c.brokers[0].Addr()), newSDK(t, c.brokers[1].Addr())}
	for i := range 64 {
		clients.Go(func() {
			random := rand.New(rand.NewPCG(seed, uint64(i)))
			for time.Now().Before(end) {
				picked := random.Perm(len(inUse))[:2+random.IntN(3)]
				var names []string
				for _, n := range picked {
					names = append(names, fmt.Sprint("account/", n))
				}
				lease, err := sdks[i%2].AcquireAll(t.Context(), names, lockbroker.WithWait(time.Minute))
				if err != nil {
					t.Errorf("seed %d: %v", seed, err)
					return
				}
				for _, n := range picked {
					if inUse[n].Swap(true) {
						t.Errorf("seed %d: account/%d was granted twice", seed, n)
					}
				}
				grants.Add(1)
				for _, n := range picked {
					inUse[n].Store(false)
				}
				if err := lease.Release(); err != nil {
					t.Errorf("seed %d: %v", seed, err)
				}
			}
		})
	}
	clients.Wait()
	t.Logf("%d grants in %v", grants.Load(), length)
	c.awaitNoLitter(t)
}

func newSDK(t *testing.T, addr string) *lockbroker.Client {
	t.Helper()
	client, err := lockbroker.New(lockbroker.Options{Address: addr})
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestFollowersSeeEachLeader(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	follower, err := c.b.FollowLeader(t.Context(), &pb.FollowLeaderRequest{Name: "scheduler"})
	must(t, err)
	expectLeader := func(value string) {
		t.Helper()
		response, err := follower.Recv()
		must(t, err)
		harness.Equal(t, "the leader", response.GetLeader().GetValue(), value)
	}
	expectLeader("")
	first, _ := hold(t, c.a, &request{Name: "scheduler", Campaign: &pb.Campaign{Value: "node-1:80"}})
	expectLeader("node-1:80")
	second := queue(t, c.a, &request{Name: "scheduler", Campaign: &pb.Campaign{Value: "node-2:80"}}, 1)
	first.cancel()
	second.granted()
	expectLeader("node-2:80")
	second.release()
	expectLeader("")
}
