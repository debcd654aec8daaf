package zkstore

import (
	"errors"
	"net"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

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
		if _, err := stranger.Get(root); !errors.Is(err, zk.ErrNoAuth) {
			t.Errorf("Get with the digest %q: %v", digest, err)
		}
		if _, err := stranger.Multi(storetest.Delete(root + "/a")); !errors.Is(err, zk.ErrNoAuth) {
			t.Errorf("Delete with the digest %q: %v", digest, err)
		}
		stranger.Commit(storetest.Set(parent, "x"), storetest.Set(root+"-shared", "x"))
	}
}

// A write that fails while auth is being sent again would hang the library for good.
func TestFailedWriteShowsOnlyInTheNextRead(t *testing.T) {
	near, far := net.Pipe()
	must(t, far.Close())
	s := newSocket(near, near, "server", true, time.Now().Add(time.Hour))
	defer s.Close()
	if _, err := s.Write([]byte("auth")); err != nil {
		t.Errorf("Write: %v", err)
	}
	if _, err := s.Read(make([]byte, 1)); err == nil {
		t.Error("Read succeeded")
	}
}
