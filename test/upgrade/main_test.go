// Package upgrade runs the released broker and clients beside today's, on one real ZooKeeper.
package upgrade

import (
	"log"
	"path/filepath"
	"testing"

	"github.com/lockbroker/lockbroker/test/harness"
)

// version is a build of the binary, and of the Go SDK's scenario adapter.
type version struct{ name, binary, adapter string }

var released, today version

var must = harness.Must

func TestMain(m *testing.M) {
	built := func(path string, err error) string {
		if err != nil {
			harness.Shutdown()
			log.Fatal(err)
		}
		return path
	}
	dir := built(harness.Prepare("scripts/released.sh"))
	released = version{"released", filepath.Join(dir, "lockbroker"), filepath.Join(dir, "go-adapter")}
	today = version{"today", built(harness.BuildBinary()), built(harness.BuildProgram("./clientsdk/scenarios/goadapter"))}
	harness.Main(m)
}

// bothWays runs a test with the two versions in each order.
func bothWays(t *testing.T, test func(t *testing.T, first, second version)) {
	t.Parallel()
	for _, pair := range [][2]version{{released, today}, {today, released}} {
		t.Run(pair[0].name+","+pair[1].name, func(t *testing.T) {
			t.Parallel()
			test(t, pair[0], pair[1])
		})
	}
}

// serve starts a broker that shares the names under legacy/.
func (v version) serve(t *testing.T, root, addr string) *harness.Broker {
	t.Helper()
	broker := harness.StartBrokerOf(t, v.binary, "serve", "--zookeeper", harness.SharedZooKeeper(t).Addr(),
		"--root", root, "--share", "legacy/="+root+"-shared", "--listen", addr)
	must(t, broker.AwaitServing())
	return broker
}
