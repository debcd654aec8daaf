package system

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"
	"google.golang.org/grpc/codes"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

func awaitLog(t *testing.T, broker *harness.Broker, text string) {
	t.Helper()
	harness.Eventually(t, "the log to say "+text, func() bool { return strings.Contains(broker.Stderr(), text) })
}

func TestBrokerStartedBeforeZooKeeperWaitsAndSaysWhy(t *testing.T) {
	t.Parallel()
	link := harness.StartProxy(t, harness.SharedZooKeeper(t).Addr())
	link.Refuse()
	broker := harness.StartBroker(t, "serve", "--zookeeper", link.Addr(), "--root", harness.UniqueRoot(t))
	awaitLog(t, broker, "connection refused")
	harness.Equal(t, "whether it is serving", harness.Serving(broker.Addr()), false)
	client := dial(t, broker.Addr())
	open(t, client, &request{Name: "job", Wait: try}).fails(codes.Unavailable, pb.Reason_REASON_NO_ZOOKEEPER)

	link.Heal()
	must(t, broker.AwaitServing())
	hold(t, client, &request{Name: "job", Wait: try})
}

func TestBrokerRefusesARootOfAnotherFormat(t *testing.T) {
	t.Parallel()
	zookeeper, root := harness.SharedZooKeeper(t), harness.UniqueRoot(t)
	conn := zookeeper.Connect(t)
	for _, path := range []string{root, root + "/format"} {
		_, err := conn.Create(path, []byte("2"), 0, zk.WorldACL(zk.PermAll))
		must(t, err)
	}
	broker := harness.StartBroker(t, "serve", "--zookeeper", zookeeper.Addr(), "--root", root)
	awaitLog(t, broker, "it has format")
	harness.Equal(t, "whether it is serving", harness.Serving(broker.Addr()), false)
	harness.Equal(t, "znodes under the root", len(harness.Znodes(t, conn, root)), 1)
}

func TestChrootAndRootNameTheSameLocks(t *testing.T) {
	t.Parallel()
	zookeeper, top := harness.SharedZooKeeper(t), harness.UniqueRoot(t)
	chrooted := harness.StartServe(t, " "+zookeeper.Addr()+top+"/apps ", "/locks/")
	socket := "unix://" + filepath.Join(t.TempDir(), "s")
	plain := harness.StartServe(t, zookeeper.Addr(), top+"/apps/locks", "--listen", harness.FreeAddr(), "--listen", socket)
	hold(t, dial(t, chrooted.Addr()), &request{Name: "job"})
	for _, addr := range plain.Addrs() {
		open(t, dial(t, addr), &request{Name: "job", Wait: try}).busy()
	}
}

func TestBrokerRecoversWhenItsRootIsDeleted(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	holder, token := hold(t, c.a, &request{Name: "job"})
	conn := c.zookeeper.Connect(t)
	var deletions []any
	for _, path := range append([]string{c.root}, harness.Znodes(t, conn, c.root)...) {
		deletions = append([]any{&zk.DeleteRequest{Path: path, Version: -1}}, deletions...)
	}
	_, err := conn.Multi(deletions...)
	must(t, err)
	holder.next("the loss", func(e *pb.AcquireResponse) bool { return e.GetLost() != nil })
	harness.Eventually(t, "a new grant", func() bool { return awaitGrant(t.Context(), c.a, &request{Name: "other"}) })
	_, later := hold(t, c.a, &request{Name: "job"})
	rising(t, token, later)
}

func TestBadFlagsStopTheStart(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	live := harness.StartDev(t, "--listen", "unix://"+filepath.Join(t.TempDir(), "live"))
	serve := "serve --zookeeper " + harness.FreeAddr()
	for args, want := range map[string]string{
		"serve":                                    "--zookeeper",
		"serve --zookeeper host:port":              "--zookeeper",
		serve + " --listen :0":                     "--insecure",
		serve + " --listen 0.0.0.0:0":              "--insecure",
		serve + " --root locks":                    "must start with /",
		serve + " --share legacy":                  "PREFIX=ZNODE",
		serve + " --share a=/lockbroker/x":         "overlaps the root",
		serve + " --share a=/x --share b=/x/y":     "overlap",
		"dev --listen 0.0.0.0:0":                   "not a local address",
		"dev --log-level loud":                     "--log-level",
		"dev --max-waiters 0":                      "above zero",
		"dev --listen unix://" + file:              "not a socket",
		"dev --listen " + live.Addr():              "in use by another process",
		"dev --listen unix://" + file + "/no/such": "cannot listen",
	} {
		p := harness.StartProcess(t, harness.Command{Path: harness.Binary(t), Args: strings.Fields(args)})
		if code, err := p.Wait(); err != nil || code == 0 || !strings.Contains(p.Stderr(), want) {
			t.Errorf("%s: exit %d, %v, %q; want a failure with %q", args, code, err, p.Stderr(), want)
		}
	}
	hold(t, dial(t, live.Addr()), &request{Name: "job"})
}
