package interop

import (
	"slices"
	"strings"
	"testing"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

func TestWhatOtherLibrariesCannotLiveWithIsRefused(t *testing.T) {
	t.Parallel()
	w, ctx := startWorld(t), t.Context()
	for _, option := range []lockbroker.Option{lockbroker.Unfair(), lockbroker.Shared(), lockbroker.WithPermits(2)} {
		_, err := w.client.Acquire(ctx, name, option)
		expectRefusal(t, err, lockbroker.ErrInvalid, "other lock libraries")
	}
	_, err := w.client.Campaign(ctx, name, "me")
	expectRefusal(t, err, lockbroker.ErrInvalid, "other lock libraries")
	for _, bad := range []string{"legacy/", "legacy/a//b", "legacy/../up", "legacy/🔒"} {
		_, err := w.client.Acquire(ctx, bad)
		expectRefusal(t, err, lockbroker.ErrInvalid, "ZooKeeper path")
	}

	lease, err := w.client.Acquire(ctx, name)
	must(t, err)
	expectRefusal(t, lease.Downgrade(ctx), lockbroker.ErrInvalid, "")
	must(t, lease.Release())
	_, err = w.client.Acquire(ctx, name+"/inner")
	expectRefusal(t, err, lockbroker.ErrMismatch, "inside the lock directory")
	_, err = w.client.Acquire(ctx, "legacy/orders")
	expectRefusal(t, err, lockbroker.ErrMismatch, `contains "7"`)

	// Once a directory that was used later has been swept, the shared one would have been too.
	own, err := w.client.Acquire(ctx, "own")
	must(t, err)
	state, err := w.client.Inspect(ctx, "own")
	must(t, err)
	must(t, own.Release())
	conn := w.zookeeper.Connect(t)
	harness.Eventually(t, "a sweep", func() bool { return !slices.Contains(harness.Znodes(t, conn, w.root), state.GetPath()) })
	if got, want := harness.Znodes(t, conn, w.locks), []string{w.locks + "/orders", w.locks + "/orders/7"}; !slices.Equal(got, want) {
		t.Errorf("the share has %v, want %v", got, want)
	}
}

func TestListWalksSharedDirectories(t *testing.T) {
	t.Parallel()
	w := startWorld(t)
	want := []string{"legacy/a/1", "legacy/a/2", "legacy/a/deep/er", "legacy/b", "legacy/c/1", "legacyish"}
	for _, name := range append(slices.Clone(want), "other") {
		_, err := w.client.Acquire(t.Context(), name)
		must(t, err)
	}
	conn, err := grpc.NewClient(w.brokers[1].Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	defer conn.Close()
	for _, size := range []uint32{1, 2, 3, 100} {
		var got []string
		for request := (&pb.ListRequest{Prefix: "leg", PageSize: size}); ; {
			page, err := pb.NewLockServiceClient(conn).List(t.Context(), request)
			must(t, err)
			for _, lock := range page.GetLocks() {
				got = append(got, lock.GetName())
			}
			if request.PageToken = page.GetNextPageToken(); request.GetPageToken() == "" {
				break
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("pages of %d gave %v, want %v", size, got, want)
		}
	}
}

func TestBrokersThatDisagreeAboutAShareNeverBothServeIt(t *testing.T) {
	t.Parallel()
	zookeeper, root := harness.SharedZooKeeper(t), harness.UniqueRoot(t)
	share := []string{"--share", "legacy/=" + harness.UniqueRoot(t)}
	older := harness.StartServe(t, zookeeper.Addr(), root)
	newer := connect(t, harness.StartServe(t, zookeeper.Addr(), root, share...).Addr())

	_, err := newer.TryAcquire(t.Context(), name)
	expectRefusal(t, err, lockbroker.ErrUnavailable, "another --share")
	_, err = newer.TryAcquire(t.Context(), "unshared")
	must(t, err)

	_, err = older.Terminate()
	must(t, err)
	harness.Eventually(t, "the newer broker to serve the name", func() bool {
		_, err := newer.TryAcquire(t.Context(), name)
		return err == nil
	})
	_, err = connect(t, harness.StartServe(t, zookeeper.Addr(), root).Addr()).TryAcquire(t.Context(), name)
	if err == nil || !strings.Contains(err.Error(), "another --share") {
		t.Errorf("a broker without the share: %v", err)
	}
}
