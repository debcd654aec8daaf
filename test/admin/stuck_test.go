package admin

import (
	"regexp"
	"testing"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

func (b *broker) logs(pattern string) {
	b.t.Helper()
	harness.Eventually(b.t, "the log to match "+pattern, func() bool { return regexp.MustCompile(pattern).MatchString(b.Stderr()) })
}

func holding(name string, holder *call, blocked bool) *pb.Scope {
	return &pb.Scope{Blocked: blocked, Holds: []*pb.HeldLock{{Name: name, FencingToken: holder.grant.GetFencingToken()}}}
}

func TestStuckLocksShowInLogsAndMetrics(t *testing.T) {
	t.Parallel()
	zookeeper, root := harness.SharedZooKeeper(t).Addr(), harness.UniqueRoot(t)
	flags := []string{"--log-format", "json", "--log-wait-after", "2s", "--log-hold-after", "3s"}
	one, two := startServe(t, zookeeper, root, flags...), startServe(t, zookeeper, root, flags...)
	two.open(&request{Name: "leader", Owner: "meant to last", Campaign: &pb.Campaign{}}).granted()
	two.open(&request{Name: "leader", Owner: "meant to last", Campaign: &pb.Campaign{}}).queued()
	two.shows(map[string]float64{"holders": 1, "waiters": 1, "oldest_wait_seconds": 0, "oldest_hold_seconds": 0})

	a, b := one.open(&request{Name: "a", Owner: "orders"}).granted(), two.open(&request{Name: "b", Owner: "billing"}).granted()
	one.open(&request{Name: "b", Owner: "orders", Scope: holding("a", a, true)}).queued()
	one.logs(`"long wait","names":\["b"\],"owner":"orders".*"blocked_by":\[\{"name":"b","owner":"billing"`)
	bystander := two.open(&request{Name: "a", Owner: "bystander"}).queued()
	two.logs(`"long wait".*"owner":"bystander".*"owner":"orders".*"waits_for":\["b"\]`)
	two.logs(`"long hold","names":\["b"\],"owner":"billing".*"waiters":1`)
	if wait, hold := one.metric("oldest_wait_seconds"), one.metric("oldest_hold_seconds"); wait < 2 || hold < wait {
		t.Errorf("the oldest wait is %v s, and the oldest hold %v s", wait, hold)
	}
	bystander.release()

	inherited := two.open(&request{Name: "a", Owner: "billing", Scope: holding("b", b, false)}).queued()
	two.shows(map[string]float64{`deadlocks_total{outcome="reported"}`: 1, `deadlocks_total{outcome="broken"}`: 0})
	inherited.release()
	two.open(&request{Name: "a", Owner: "billing", Scope: holding("b", b, true)}).end()
	two.shows(map[string]float64{`deadlocks_total{outcome="broken"}`: 1, `waits_total{outcome="busy"}`: 1, "oldest_wait_seconds": 0})
	two.logs(`"deadlock: .*"cycle":\[\{"waits_for":"a","blocked_by":"orders"\},\{"waits_for":"b","blocked_by":"billing"\}\]`)
	one.shows(map[string]float64{`deadlocks_total{outcome="broken"}`: 0, "waiters": 1})
	harness.Equal(t, "an election in the log", regexp.MustCompile("meant to last").MatchString(two.Stderr()), false)
}
