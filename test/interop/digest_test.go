package interop

import (
	"errors"
	"testing"

	"github.com/go-zookeeper/zk"

	"github.com/lockbroker/lockbroker/test/harness"
)

// The broker finds APP missing, as after ZooKeeper has reaped Curator's container, and makes it.
func TestDigestLeavesAllOutsideTheRootToOthers(t *testing.T) {
	for what, places := range map[string]func(app string) (chroot, root, share string){
		"a share's parent":  func(app string) (_, _, _ string) { return "", app + "-root", app + "/locks" },
		"the root's parent": func(app string) (_, _, _ string) { return "", app + "/root", app + "-locks" },
		"a chroot":          func(app string) (_, _, _ string) { return app, "/root", "/locks" },
	} {
		t.Run(what, func(t *testing.T) {
			t.Parallel()
			zookeeper, app := harness.SharedZooKeeper(t), harness.UniqueRoot(t)
			chroot, root, share := places(app)
			broker := harness.StartServe(t, zookeeper.Addr()+chroot, root,
				"--share", "legacy/="+share, "--zookeeper-digest-file", harness.TempFile(t, "broker:secret"))
			_, err := connect(t, broker.Addr()).Acquire(t.Context(), name)
			must(t, err)

			other := zookeeper.Connect(t)
			must(t, zk.NewLock(other, app+"/unrelated", zk.WorldACL(zk.PermAll)).Lock())
			if _, _, err := other.Children(chroot + root); !errors.Is(err, zk.ErrNoAuth) {
				t.Errorf("listing the root without the digest: %v", err)
			}
		})
	}
}
