package ensembles

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/test/harness"
)

func TestSmallRequestLimit(t *testing.T) {
	t.Parallel()
	testRequestLimit(t, 32<<10, 700, 10*time.Second)
}

// The server reads no more back from its log than it takes in a request.
func testRequestLimit(t *testing.T, limit, locks int, timeout time.Duration) *harness.ZooKeeper {
	zookeeper := harness.StartZooKeeper(t, harness.ZooKeeperOptions{JVMFlags: []string{
		fmt.Sprint("-Djute.maxbuffer=", limit), "-Dzookeeper.jute.maxbuffer.extrasize=1024",
	}})
	doctor(t, 0, zookeeper.Addr()).says(fmt.Sprintf("warning request limit about %d KiB", limit>>10))
	doctor(t, 1, zookeeper.Addr()+","+harness.SharedZooKeeper(t).Addr()).says("give all the same jute.maxbuffer", "not one ensemble")
	broker := harness.StartServe(t, zookeeper.Addr(), root, "--session-timeout", timeout.String())
	client := connect(t, broker)
	held := holdMany(t, client, "a-name-of-ordinary-length/", locks, lockbroker.WithTTL(timeout/2))
	if ephemerals := zookeeper.Metric(t, "zk_ephemerals_count"); ephemerals < locks {
		t.Fatalf("only %d znodes belong to a session", ephemerals)
	}

	var names []string
	for i := range 64 {
		names = append(names, fmt.Sprint(i, strings.Repeat("\x01", 500)))
	}
	if _, err := client.AcquireAll(patient(t), names); !errors.Is(err, lockbroker.ErrLimit) || !strings.Contains(err.Error(), "jute.maxbuffer") {
		t.Errorf("a request that cannot fit got %v", err)
	}
	stillHeld(t, client, held[0], held[locks-1])
	output{t, broker.Stderr()}.hides("waiting for ZooKeeper")

	broker.Kill()
	harness.EventuallyEqual(t, "ephemeral znodes", 0, func() int { return zookeeper.Metric(t, "zk_ephemerals_count") })
	must(t, zookeeper.Nodes[0].Restart())
	must(t, zookeeper.AwaitServing())
	return zookeeper
}

func TestAnotherDigestAlgorithm(t *testing.T) {
	t.Parallel()
	authority := harness.NewAuthority(t)
	zookeeper, secureAddr := harness.StartTLSZooKeeper(t, authority, "-Dzookeeper.DigestAuthenticationProvider.digestAlg=SHA-256")
	certificate := authority.Issue("shared-by-many")
	withTLS := []string{"--zookeeper-ca", authority.CertFile, "--zookeeper-cert", certificate.CertFile, "--zookeeper-key", certificate.KeyFile}
	digest := []string{"--zookeeper-digest-file", harness.TempFile(t, login)}

	first := connect(t, harness.StartServe(t, secureAddr+"/apps", root, append(digest, withTLS...)...))
	second := connect(t, harness.StartServe(t, zookeeper.Addr()+"/apps", root, digest...))
	stillHeld(t, first, holdMany(t, second, "plain", 1)...)
	stillHeld(t, second, holdMany(t, first, "secured", 1)...)
	doctor(t, 0, zookeeper.Addr()+"/apps", digest...).says("ok ACL digest:broker:cdrwa Problems")
	refused(t, "the znode's ACL does not allow it", secureAddr+"/apps", withTLS...)
}

func TestEpochThatIsTooHigh(t *testing.T) {
	t.Parallel()
	zookeeper := harness.StartZooKeeper(t, harness.ZooKeeperOptions{Epoch: 1 << 20})
	broker := refused(t, "is too high to make fencing tokens from", zookeeper.Addr())
	harness.Equal(t, "the sessions opened", strings.Count(broker.Stderr(), "session opened"), 1)
}

func TestFullQuota(t *testing.T) {
	t.Parallel()
	zookeeper := harness.StartZooKeeper(t, harness.ZooKeeperOptions{JVMFlags: []string{"-Dzookeeper.enforceQuota=true"}})
	for kind, limits := range map[string]string{"count": "countHardLimit=1", "bytes": "byteHardLimit=1"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			link, admin := harness.StartProxy(t, zookeeper.Addr()), zookeeper.Connect(t)
			client := connect(t, harness.StartServe(t, link.Addr()+"/"+kind, root))
			held := holdMany(t, client, "held", 3)
			quota := "/zookeeper/quota/" + kind
			for _, node := range [][2]string{{"", ""}, {"/zookeeper_limits", "count=-1,bytes=-1=;" + limits}, {"/zookeeper_stats", "count=0,bytes=0"}} {
				_, err := admin.Create(quota+node[0], []byte(node[1]), 0, zk.WorldACL(zk.PermAll))
				must(t, err)
			}

			var crowd sync.WaitGroup
			for i := range 300 {
				crowd.Go(func() {
					_, err := client.Acquire(patient(t), []string{"held0", fmt.Sprint("new", i)}[i%2])
					if !errors.Is(err, lockbroker.ErrLimit) || !strings.Contains(err.Error(), "setquota") {
						t.Errorf("a new lock got %v", err)
					}
				})
			}
			crowd.Wait()
			// A write is lost on its way, so that the broker has to fence it off.
			link.CutRequests()
			released := make(chan error)
			go func() { released <- held[2].Release() }()
			time.Sleep(200 * time.Millisecond)
			link.Reset()
			link.Heal()
			must(t, <-released)
			downgraded := make(chan error)
			go func() { downgraded <- held[1].Downgrade(patient(t)) }()
			doctor(t, map[string]int{"count": 1}[kind], zookeeper.Addr()+"/"+kind).says("quota")
			stillHeld(t, client, held[:2]...)

			_, err := admin.Set(quota+"/zookeeper_limits", []byte("count=-1,bytes=-1"), -1)
			must(t, err)
			must(t, <-downgraded)
			stillHeld(t, client, append(holdMany(t, client, "new", 1), held[:2]...)...)
		})
	}
}

func TestTooManyConnections(t *testing.T) {
	t.Parallel()
	zookeeper := harness.StartZooKeeper(t, harness.ZooKeeperOptions{Config: []string{"maxClientCnxns=2"}})
	doctor(t, 0, zookeeper.Addr()).says("maxClientCnxns is 2")
	client := connect(t, harness.StartServe(t, zookeeper.Addr(), root))
	held := holdMany(t, client, "held", 1)
	zookeeper.Connect(t)
	refused(t, "maxClientCnxns", zookeeper.Addr())
	stillHeld(t, client, held...)
}
