package lockbroker

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbroker/lockbroker/clientsdk/go/address"
	"github.com/lockbroker/lockbroker/clientsdk/go/protocol"
)

const (
	lookupTimeout = 3 * time.Second
	// Host names are resolved anew when they are this old: in use, and after a failure.
	inUse        = 10 * time.Second
	afterFailure = time.Second
)

// brokers is the list of endpoints that the configured addresses stand for.
type brokers struct {
	addresses []address.Address
	canonical string // tells whether another client has the same brokers
	dialer    *dialer
	lookup    func(ctx context.Context, host string) ([]string, error)
	logger    *slog.Logger
	// ownKey ranks the brokers for calls that are about no name.
	ownKey address.Key

	life     context.Context // ends when the client has closed and its last lease has ended
	end      context.CancelFunc
	resolved chan struct{} // closed after the first look-up
	reached  atomic.Bool   // some broker has been seen to work

	mu        sync.Mutex // for replacing endpoints
	endpoints atomic.Pointer[[]*endpoint]
	lookedUp  atomic.Int64 // a reading of now, or Never during a look-up
}

func newBrokers(addresses []address.Address, dialer *dialer, options *Options) *brokers {
	b := &brokers{
		addresses: addresses, canonical: address.Canonical(addresses), dialer: dialer, lookup: options.LookupHost, logger: options.Logger,
		ownKey: address.Key(rand.Uint32()), resolved: make(chan struct{}),
	}
	if b.lookup == nil {
		b.lookup = net.DefaultResolver.LookupHost
	}
	b.life, b.end = context.WithCancel(context.Background())
	b.endpoints.Store(new([]*endpoint))
	b.lookedUp.Store(int64(-inUse))
	return b
}

// await waits until the addresses have been resolved once. It is ErrClosed if life has ended.
func (b *brokers) await(ctx, life context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if life.Err() != nil {
		return ErrClosed
	}
	b.refresh(inUse)
	if len(b.list()) > 0 {
		return nil
	}
	select {
	case <-b.resolved:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *brokers) list() []*endpoint { return *b.endpoints.Load() }

// pick returns a name's best broker. Those that have failed come late, and those that the caller
// has tried last. It needs await.
func (b *brokers) pick(name address.Key, tried failures) *endpoint {
	endpoints := b.list()
	handicap := func(e *endpoint) int {
		switch {
		case tried.has(e):
			return 2
		case e.health.Load() == failed:
			return 1
		default:
			return 0
		}
	}
	best := slices.MinFunc(endpoints, func(x, y *endpoint) int {
		return cmp.Or(handicap(x)-handicap(y), name.Compare(x.ranked, y.ranked))
	})
	for _, e := range endpoints {
		if handicap(e) == 1 && name.Compare(e.ranked, best.ranked) < 0 {
			e.probeIfDue()
		}
	}
	return best
}

// refresh resolves the addresses in the background, if that was last done so long ago.
func (b *brokers) refresh(age time.Duration) {
	last := b.lookedUp.Load()
	if time.Duration(last) <= now()-age && b.lookedUp.CompareAndSwap(last, int64(protocol.Never)) {
		go b.resolve()
	}
}

func (b *brokers) resolve() {
	ctx, cancel := context.WithTimeout(b.life, lookupTimeout)
	defer cancel()
	targets := make([][]string, len(b.addresses))
	var lookups sync.WaitGroup
	for i, a := range b.addresses {
		lookups.Add(1)
		go func() {
			defer lookups.Done()
			targets[i] = b.targets(ctx, a)
		}()
	}
	lookups.Wait()

	b.mu.Lock()
	defer b.mu.Unlock()
	var endpoints []*endpoint
	before := b.list()
	for i, a := range b.addresses {
		endpoints = append(endpoints, b.endpointsOf(a, targets[i])...)
	}
	for _, e := range slices.Concat(before, endpoints) {
		if b.life.Err() != nil || !slices.Contains(endpoints, e) {
			e.remove()
		}
	}
	b.endpoints.Store(&endpoints)
	b.lookedUp.Store(int64(now()))
	if before == nil {
		close(b.resolved)
	}
}

// targets returns what to dial for an address, or nothing if its look-up fails.
func (b *brokers) targets(ctx context.Context, a address.Address) []string {
	if _, err := netip.ParseAddr(a.Host()); a.IsUnix() || err == nil {
		return []string{a.Target}
	}
	_, port, _ := net.SplitHostPort(a.Target)
	ips, _ := b.lookup(ctx, a.Host())
	var targets []string
	for _, ip := range ips {
		targets = append(targets, net.JoinHostPort(ip, port))
	}
	return targets
}

// endpointsOf keeps the known endpoints that still stand for an address, and all if its look-up failed.
func (b *brokers) endpointsOf(a address.Address, targets []string) []*endpoint {
	var result []*endpoint
	for _, e := range b.list() {
		if e.address == a && (len(targets) == 0 || slices.Contains(targets, e.target)) {
			result = append(result, e)
		}
	}
	if len(result) == 0 && len(targets) == 0 {
		targets = []string{a.Target} // Dialling the name itself reports why it does not resolve.
	}
	for _, target := range targets {
		if !slices.ContainsFunc(result, func(e *endpoint) bool { return e.target == target }) {
			result = append(result, newEndpoint(b, a, target))
		}
	}
	return result
}

func (b *brokers) close() {
	b.end()
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range b.list() {
		e.remove()
	}
}
