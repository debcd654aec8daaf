//go:build packages

package admin

import (
	"context"
	"fmt"
	"slices"
	"testing"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/browser"
	"github.com/lockbroker/lockbroker/test/harness"
)

// The names in the table, and the owners in the chosen lock's queue.
const (
	listedNames  = "#locks td:first-child a"
	queuedOwners = "#queue li > div > bdi"
)

// twoBrokers share a root. The page is opened on the first.
func twoBrokers(t *testing.T, flags ...string) (a, b *broker) {
	zookeeper, root := harness.SharedZooKeeper(t).Addr(), harness.UniqueRoot(t)
	return startServe(t, zookeeper, root, flags...), startServe(t, zookeeper, root, flags...)
}

func oneBroker(t *testing.T, flags ...string) *broker {
	return startServe(t, harness.SharedZooKeeper(t).Addr(), harness.UniqueRoot(t), flags...)
}

func (b *broker) page(address string) browser.Tab {
	p := browser.Open(b.t)
	p.Go(b.url + "/" + address)
	return p
}

// crowd has the first owners hold, and the others wait.
func (b *broker) crowd(holders, waiters int, owner string, ask func() *request) (calls []*call) {
	for i := range holders + waiters {
		m := ask()
		m.Owner = fmt.Sprint(owner, "-", i+1)
		if calls = append(calls, b.open(m)); i < holders {
			calls[i].granted()
		} else {
			calls[i].queued()
		}
	}
	return calls
}

func named(name string) func() *request { return func() *request { return &request{Name: name} } }

// holdMany holds names that are numbered from 0, and returns them in order.
func (b *broker) holdMany(ctx context.Context, prefix string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprintf("%s%04d", prefix, i))
	}
	for some := range slices.Chunk(names, 64) {
		b.openIn(ctx, &request{Names: some, Owner: "bulk"}).granted()
	}
	return names
}

// awaits has a holder wait for another name. It does not say that it is blocked, so no cycle is broken.
func (b *broker) awaits(ctx context.Context, holder *call, name string) *call {
	held := &pb.HeldLock{Name: holder.request.GetName(), FencingToken: holder.grant.GetFencingToken()}
	return b.openIn(ctx, &request{Name: name, Owner: holder.request.GetOwner(), Scope: &pb.Scope{Holds: []*pb.HeldLock{held}}}).queued()
}

func inView(selector string) string {
	return fmt.Sprintf(`(box => box.height > 0 && box.top >= -1 && box.bottom <= innerHeight + 1)(document.querySelector(%q).getBoundingClientRect())`, selector)
}

func row(name string) string { return fmt.Sprintf(`#locks [data-key=%q] `, name) }
