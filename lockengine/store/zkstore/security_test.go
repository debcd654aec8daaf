package zkstore

import (
	"errors"
	"testing"

	"github.com/lockbroker/lockbroker/lockengine/store/storetest"
	"github.com/lockbroker/lockbroker/test/harness"
)

func TestDigestKeepsOthersOutAcrossReconnects(t *testing.T) {
	parent := harness.UniqueRoot(t)
	root := parent + "/locks"
	owner := connect(t, Config{Digest: "broker:secret", Private: root})
	owner.Commit(storetest.Create(parent), storetest.Create(root), storetest.Create(root+"-shared"))
	owner.Reset()
	owner.Expect(storetest.Disconnected, storetest.Connected)
	owner.Commit(storetest.Create(root + "/a"))
	connect(t, Config{Digest: "broker:secret"}).Commit(storetest.Set(root+"/a", "x"))

	for _, digest := range []string{"", "broker:wrong"} {
		stranger := connect(t, Config{Digest: digest})
		if _, err := stranger.Get(root); !errors.Is(err, codeNoAuth) {
			t.Errorf("Get with the digest %q: %v", digest, err)
		}
		if _, err := stranger.Multi(storetest.Delete(root + "/a")); !errors.Is(err, codeNoAuth) {
			t.Errorf("Delete with the digest %q: %v", digest, err)
		}
		stranger.Commit(storetest.Set(parent, "x"), storetest.Set(root+"-shared", "x"))
	}
}
