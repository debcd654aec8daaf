package lockbroker

import (
	"context"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/lockbroker/lockbroker/clientsdk/go/address"
)

const (
	lookupTimeout  = 3 * time.Second
	lookupInterval = time.Second
)

// brokers is the list of endpoints that the configured addresses stand for.
type brokers struct {
	addresses []address.Address
	dialer    *dialer
	lookup    func(ctx context.Context, host string) ([]string, error)

	life     context.Context // ends when the client closes
	end      context.CancelFunc
	resolved chan struct{} // closed after the first look-up

	mu        sync.Mutex
	endpoints []*endpoint // replaced whole, never changed
	preferred *endpoint   // where new calls start: the last one that worked
	lookingUp bool
	lookedUp  time.Time
}

func newBrokers(addresses []address.Address, dialer *dialer, lookup func(context.Context, string) ([]string, error)) *brokers {
	b := &brokers{addresses: addresses, dialer: dialer, lookup: lookup, resolved: make(chan struct{})}
	b.life, b.end = context.WithCancel(context.Background())
	return b
}

// await waits until the addresses have been resolved once.
func (b *brokers) await(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if b.life.Err() != nil {
		return ErrClosed
	}
	select {
	case <-b.resolved:
		return nil
	default:
	}
	b.refresh()
	select {
	case <-b.resolved:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// list returns the endpoints, and the index of the one to try first. It needs await.
func (b *brokers) list() (endpoints []*endpoint, first int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.endpoints, max(slices.Index(b.endpoints, b.preferred), 0)
}

func (b *brokers) prefer(e *endpoint) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.preferred = e
}

// refresh resolves the addresses in the background, unless that was done just now.
func (b *brokers) refresh() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.lookingUp && time.Since(b.lookedUp) >= lookupInterval {
		b.lookingUp = true
		go b.resolve()
	}
}

func (b *brokers) resolve() {
	ctx, cancel := context.WithTimeout(b.life, lookupTimeout)
	defer cancel()
	targets := make([][]string, len(b.addresses))
	var lookups sync.WaitGroup
	for i, a := range b.addresses {
		lookups.Go(func() { targets[i] = b.targets(ctx, a) })
	}
	lookups.Wait()

	b.mu.Lock()
	defer b.mu.Unlock()
	var endpoints []*endpoint
	for i, a := range b.addresses {
		endpoints = append(endpoints, b.endpointsOf(a, targets[i])...)
	}
	for _, e := range slices.Concat(b.endpoints, endpoints) {
		if b.life.Err() != nil || !slices.Contains(endpoints, e) {
			e.remove()
		}
	}
	if b.endpoints == nil {
		close(b.resolved)
	}
	b.endpoints, b.lookingUp, b.lookedUp = endpoints, false, time.Now()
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
	// The order spreads clients over the brokers behind one name.
	rand.Shuffle(len(targets), func(i, j int) { targets[i], targets[j] = targets[j], targets[i] })
	return targets
}

// endpointsOf keeps known endpoints in their order, so that a round under way goes on.
func (b *brokers) endpointsOf(a address.Address, targets []string) []*endpoint {
	var result []*endpoint
	for _, e := range b.endpoints {
		if e.address == a && (len(targets) == 0 || slices.Contains(targets, e.target)) {
			result = append(result, e)
		}
	}
	if len(result) == 0 && len(targets) == 0 {
		targets = []string{a.Target} // Dialling the name itself reports why it does not resolve.
	}
	for _, target := range targets {
		if !slices.ContainsFunc(result, func(e *endpoint) bool { return e.target == target }) {
			result = append(result, &endpoint{address: a, target: target, dialer: b.dialer})
		}
	}
	return result
}

func (b *brokers) close() {
	b.end()
	endpoints, _ := b.list()
	for _, e := range endpoints {
		e.remove()
	}
}
