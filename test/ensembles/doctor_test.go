package ensembles

import (
	"slices"
	"testing"

	"github.com/go-zookeeper/zk"

	"github.com/lockbroker/lockbroker/test/harness"
)

func TestDoctorReportsAndLeavesNothing(t *testing.T) {
	t.Parallel()
	zookeeper, chroot := harness.SharedZooKeeper(t), harness.UniqueRoot(t)
	addr, conn := zookeeper.Addr()+chroot, zookeeper.Connect(t)
	doctor(t, 0, addr).says("warning access its parent is missing")
	_, err := conn.Create(chroot, nil, 0, zk.WorldACL(zk.PermAll))
	must(t, err)

	doctor(t, 0, addr).says("ok connection ZooKeeper 3.", "standalone", "ok authentication", "ok session timeout 20s",
		"ok request limit 1 MiB", " write latency ", "ok format none yet", "warning ACL world:anyone:cdrwa", "Problems: 0.")
	harness.Equal(t, "the znodes left", len(harness.Znodes(t, conn, chroot)), 0)

	harness.StartServe(t, addr, root)
	before := harness.Znodes(t, conn, chroot)
	doctor(t, 0, addr, "--session-timeout", "5m", "--max-streams", "10").says("ok format 1", "1m0s, not the 5m0s asked for", "raise maxSessionTimeout")
	if after := harness.Znodes(t, conn, chroot); !slices.Equal(before, after) {
		t.Errorf("the znodes were %v, and are %v", before, after)
	}
	doctor(t, 1, addr, "--zookeeper-digest-file", harness.TempFile(t, login)).says("problem access anyone may change")
	doctor(t, 1, harness.FreeAddr()+","+addr).says("problem connection", "connection refused", "ok format 1")
	doctor(t, 64, addr, "--max-streams", "0")

	_, err = conn.Set(chroot+root+"/format", []byte("99\x1b[2J"), -1)
	must(t, err)
	doctor(t, 1, addr).says("problem format it has format").hides("\x1b")
}
