package server

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/access"
	"github.com/lockbroker/lockbroker/server/lease"
	"github.com/lockbroker/lockbroker/server/wire"
)

// These bound the cost of an overview, however many locks there are.
const (
	overviewNames = 200
	// Pages come short when names are free again, or when the caller may not read them.
	overviewPages  = 5
	overviewQueues = 10
)

// Overview returns a sample of what List would show the caller, and adds the names with the most
// waiters on this broker. It reports whether that may not be all.
func (s *Server) Overview(ctx context.Context, prefix string) (locks []*pb.LockState, partial bool, err error) {
	byName := map[string]*pb.LockState{}
	request := &pb.ListRequest{Prefix: prefix, PageSize: overviewNames}
	for range overviewPages {
		page, err := s.List(ctx, request)
		if err != nil {
			return nil, false, err
		}
		for _, lock := range page.GetLocks() {
			byName[lock.GetName()] = lock
		}
		request.PageToken = page.GetNextPageToken()
		if partial = request.GetPageToken() != ""; !partial || len(byName) >= overviewNames {
			break
		}
	}
	for _, queue := range s.longestQueues(access.CallerOf(ctx), prefix) {
		lock := byName[queue.name]
		if lock == nil {
			state, err := await(ctx, s, s.gate, inspectWeight, func(done func(lockengine.State, *lockengine.Error)) { s.engine.Summarize(queue.name, done) })
			if err != nil {
				return nil, false, err
			}
			lock = wire.LockState(&state)
		}
		if len(lock.GetHolders()) == 0 {
			continue
		}
		// ZooKeeper sees a broker's unfair waiters as one, or as none during that broker's turn.
		if lock.GetWaiterCount() > 0 || lock.GetHolders()[0].GetPolicy() == pb.Policy_POLICY_UNFAIR {
			lock.WaiterCount = max(lock.GetWaiterCount(), queue.waiters)
		}
		byName[queue.name] = lock
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *pb.LockState) int { return cmp.Compare(a.GetName(), b.GetName()) }), partial, nil
}

// localQueue is this broker's waiters on one name.
type localQueue struct {
	name    string
	waiters uint32
	oldest  loop.Time
}

func (s *Server) longestQueues(caller *access.Caller, prefix string) []localQueue {
	var waiters []lease.Waiter
	s.loop.Do(func() { waiters = s.leases.Waiters() })
	byName := map[string]localQueue{}
	for _, waiter := range waiters {
		for _, name := range waiter.Names {
			if strings.HasPrefix(name, prefix) && caller.May(access.Read, name) {
				queue, known := byName[name]
				if !known || waiter.Since < queue.oldest {
					queue.oldest = waiter.Since
				}
				byName[name] = localQueue{name: name, waiters: queue.waiters + 1, oldest: queue.oldest}
			}
		}
	}
	queues := slices.SortedFunc(maps.Values(byName), func(a, b localQueue) int {
		return cmp.Or(cmp.Compare(b.waiters, a.waiters), cmp.Compare(a.oldest, b.oldest))
	})
	return queues[:min(len(queues), overviewQueues)]
}
