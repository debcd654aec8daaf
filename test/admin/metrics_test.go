package admin

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

func TestWaitsAndHoldsAreCounted(t *testing.T) {
	t.Parallel()
	b := startDev(t, "--max-streams", "77")
	const name, pause = "a-name-that-no-label-has", 100 * time.Millisecond
	start := time.Now()
	holder := b.open(&request{Name: name}).granted()
	quitter, vanisher, next := b.open(&request{Name: name}).queued(), b.open(&request{Name: name}).queued(), b.open(&request{Name: name}).queued()
	b.shows(map[string]float64{"holders": 1, "waiters": 3, "streams": 4, "streams_limit": 77})

	b.open(&request{Name: name, Wait: durationpb.New(0)}).end()
	b.open(&request{}).end()
	b.open(&request{Name: name, Ttl: durationpb.New(time.Nanosecond)}).end()
	quitter.release()
	vanisher.cancel()
	b.shows(map[string]float64{"waiters": 1})
	time.Sleep(pause)
	holder.release()
	next.granted().cancel()
	b.shows(map[string]float64{
		"holders": 0, "waiters": 0, "streams": 0, "wait_seconds_count": 2, "hold_seconds_count": 2,
		`waits_total{outcome="granted"}`: 2, `waits_total{outcome="busy"}`: 1, `waits_total{outcome="cancelled"}`: 1,
		`waits_total{outcome="interrupted"}`: 1, `waits_total{outcome="invalid_request"}`: 1, `waits_total{outcome="limit_exceeded"}`: 1,
		`holds_total{outcome="released"}`: 1, `holds_total{outcome="closed"}`: 1, `holds_total{outcome="lost"}`: 0,
	})
	for _, sum := range []string{"wait_seconds_sum", "hold_seconds_sum"} {
		if got := b.metric(sum); got < pause.Seconds() || got > 2*time.Since(start).Seconds() {
			t.Errorf("%s is %v after %v, with a pause of %v", sum, got, time.Since(start), pause)
		}
	}
	writes, batches := `lockbroker_zookeeper_request_seconds_count{kind="write"}`, "lockbroker_zookeeper_batch_operations"
	if m := b.scrape(); m[writes] < 2 || m[batches+"_sum"] <= m[batches+"_count"] || m["go_goroutines"] < 1 {
		t.Errorf("%v writes, %v operations in %v batches, %v goroutines", m[writes], m[batches+"_sum"], m[batches+"_count"], m["go_goroutines"])
	}
	harness.Equal(t, "a lock's name among the metrics", strings.Contains(b.get("/metrics").body, name), false)
}

// lossesLogged returns the log's lines about losses.
func (b *broker) lossesLogged() (lines []string) {
	for line := range strings.Lines(b.Stderr()) {
		if strings.Contains(line, "lock lost") {
			lines = append(lines, line)
		}
	}
	return lines
}

func (b *broker) logsLoss(name, owner, reason string) {
	b.t.Helper()
	want := `"names":["` + name + `"],"owner":"` + owner + `","reason":"REASON_` + reason + `"`
	harness.Eventually(b.t, "the log to have "+want, func() bool { return strings.Contains(strings.Join(b.lossesLogged(), ""), want) })
}

func TestLossesAreLoggedAndCounted(t *testing.T) {
	t.Parallel()
	zookeeper := harness.SharedZooKeeper(t)
	b := startServe(t, zookeeper.Addr(), harness.UniqueRoot(t), "--log-format", "json")

	revoked := b.open(resumable(&request{Name: "revoked", Owner: "two\nlines"})).granted()
	_, err := b.api.Revoke(t.Context(), &pb.RevokeRequest{Name: "revoked"})
	must(t, err)
	revoked.lost().release()
	b.logsLoss("revoked", `two\nlines`, "REVOKED")

	deleted := b.open(resumable(&request{Name: "deleted", Owner: "unlucky"})).granted()
	state, err := b.api.Inspect(t.Context(), &pb.InspectRequest{Name: "deleted"})
	must(t, err)
	must(t, zookeeper.Connect(t).Delete(state.GetLock().GetPath()+"/"+state.GetLock().GetHolders()[0].GetZnode(), -1))
	deleted.lost()
	b.logsLoss("deleted", "unlucky", "ZNODE_DELETED")

	b.open(resumable(&request{Name: "crashed", Owner: "gone", Ttl: durationpb.New(2 * time.Second)})).granted().cancel()
	b.logsLoss("crashed", "gone", "LEASE_EXPIRED")

	b.shows(map[string]float64{
		"holders": 0, `holds_total{outcome="lost"}`: 3, `holds_total{outcome="released"}`: 0,
		`losses_total{reason="revoked"}`: 1, `losses_total{reason="znode_deleted"}`: 1, `losses_total{reason="lease_expired"}`: 1,
	})
	harness.Equal(t, "the number of losses in the log", len(b.lossesLogged()), 3)
	harness.Equal(t, "the revoke in the log", strings.Contains(b.Stderr(), `"msg":"revoke","name":"revoked"`), true)
}

func TestResumeIsNeitherALossNorAWait(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		policy            pb.Policy
		closeOld, oneHost bool
	}{
		"old stream closed":       {closeOld: true},
		"old stream open":         {},
		"old stream open, unfair": {policy: pb.Policy_POLICY_UNFAIR},
		"same broker":             {oneHost: true},
	} {
		t.Run(name, func(t *testing.T) {
			zookeeper, root := harness.SharedZooKeeper(t).Addr(), harness.UniqueRoot(t)
			from := startServe(t, zookeeper, root)
			to := from
			if !c.oneHost {
				to = startServe(t, zookeeper, root)
			}
			holder := from.open(resumable(&request{Name: "x", Policy: c.policy})).granted()
			if c.closeOld {
				holder.cancel()
			}
			resumed := holder.resumeOn(to).granted()
			from.shows(map[string]float64{`holds_total{outcome="moved"}`: 1})
			to.shows(map[string]float64{"holders": 1, `resumes_total{role="holder"}`: 1})
			resumed.release()

			grants := 0.0
			for b := range map[*broker]bool{from: true, to: true} {
				b.shows(map[string]float64{"holders": 0, `holds_total{outcome="lost"}`: 0})
				harness.Equal(t, "the losses in the log", strings.Join(b.lossesLogged(), ""), "")
				grants += b.metric(`waits_total{outcome="granted"}`)
			}
			harness.Equal(t, "the number of waits", grants, 1)
			to.shows(map[string]float64{`holds_total{outcome="released"}`: 1, "hold_seconds_count": 1})
		})
	}
}

func TestResumedWaiterIsGrantedOnce(t *testing.T) {
	t.Parallel()
	b := startDev(t)
	holder := b.open(&request{Name: "x"}).granted()
	waiter := b.open(resumable(&request{Name: "x"})).queued().resumeOn(b).queued()
	b.shows(map[string]float64{"waiters": 1, `resumes_total{role="waiter"}`: 1, `waits_total{outcome="interrupted"}`: 1})
	holder.release()
	waiter.granted()
	b.shows(map[string]float64{"waiters": 0, "wait_seconds_count": 2, `waits_total{outcome="znode_deleted"}`: 0})
}

// The broker that the lease has left cannot see the resume, and finds only that heartbeats stopped.
func TestLeaseThatLeavesACutOffBrokerIsNotLost(t *testing.T) {
	t.Parallel()
	zookeeper, root := harness.SharedZooKeeper(t).Addr(), harness.UniqueRoot(t)
	link := harness.StartProxy(t, zookeeper)
	from, to := startServe(t, link.Addr(), root), startServe(t, zookeeper, root)
	holder := from.open(resumable(&request{Name: "x", Ttl: durationpb.New(2 * time.Second)})).granted()
	link.Refuse()
	link.Reset()
	holder.cancel()
	holder.request.Ttl = longTTL
	holder.resumeOn(to).granted()
	from.shows(map[string]float64{"holders": 0, `holds_total{outcome="moved"}`: 1})
	harness.Equal(t, "the losses in the log", strings.Join(from.lossesLogged(), ""), "")
}

func TestProbesAndGaugesFollowZooKeeper(t *testing.T) {
	t.Parallel()
	link := harness.StartProxy(t, harness.SharedZooKeeper(t).Addr())
	b := startServe(t, link.Addr(), harness.UniqueRoot(t), "--session-timeout", "3s", "--drain-timeout", "1m")
	readiness := func() string { return strings.TrimSpace(b.get("/readyz").body) }
	holder := b.open(&request{Name: "x"}).granted()
	b.shows(map[string]float64{"ready": 1, `zookeeper_sessions{state="up"}`: 1, `zookeeper_sessions{state="down"}`: 0})
	if proof := b.metric("zookeeper_proof_seconds"); proof <= 0 || proof > 3 {
		t.Errorf("%v s of proof is left of a 3 s session", proof)
	}

	link.Refuse()
	link.Reset()
	harness.EventuallyEqual(t, "/readyz", "not ready: REASON_NO_ZOOKEEPER", readiness)
	harness.Equal(t, "the status of /readyz", b.get("/readyz").status, http.StatusServiceUnavailable)
	harness.Equal(t, "the status of /livez", b.get("/livez").status, http.StatusOK)
	harness.Equal(t, "the status of the page's data", b.get("/api/lock?name=a").status, http.StatusServiceUnavailable)
	holder.lost()
	b.shows(map[string]float64{
		"ready": 0, "zookeeper_proof_seconds": 0, `zookeeper_sessions{state="up"}`: 0, `zookeeper_sessions{state="down"}`: 1,
		"zookeeper_disconnects_total": 1, "zookeeper_sessions_lost_total": 1, `losses_total{reason="session_lost"}`: 1,
	})

	link.Heal()
	harness.EventuallyEqual(t, "/readyz", "ok", readiness)
	b.open(resumable(&request{Name: "keeps the drain going"})).granted()
	b.Signal(syscall.SIGTERM)
	harness.EventuallyEqual(t, "/readyz", "not ready: REASON_BROKER_STOPPING", readiness)
	harness.Equal(t, "the status of /livez", b.get("/livez").status, http.StatusOK)
}
