package lockbroker

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"

	"github.com/lockbroker/lockbroker/clientsdk/go/address"
)

// Retries within this time of a failed dial share its failure, so that thousands of leases do not
// each dial a dead broker.
const redialAfter = 20 * time.Millisecond

var errRemoved = errors.New("no longer among the client's addresses")

// endpoint is one broker, and the connection that new calls to it use.
type endpoint struct {
	address address.Address // as configured
	target  string          // as dialled
	ranked  address.Broker
	brokers *brokers

	health               atomic.Int32
	probeAt              atomic.Int64 // a reading of now, or Never during a probe
	failures, recoveries topic

	mu      sync.Mutex
	current *connection
	removed bool
}

// connection closes once it is no longer current and its last call has ended.
type connection struct {
	*grpc.ClientConn
	endpoint *endpoint
	created  time.Time
	calls    int // guarded by endpoint.mu
	shared   atomic.Pointer[multiplexer]
}

func newEndpoint(b *brokers, a address.Address, target string) *endpoint {
	return &endpoint{address: a, target: target, ranked: address.Address{Network: a.Network, Target: target}.Broker(), brokers: b}
}

func (e *endpoint) String() string {
	if e.target == e.address.Target {
		return e.address.String()
	}
	return e.address.String() + " (" + e.target + ")"
}

// use returns a connection for one call, to be followed by done. A connection that has failed is
// replaced: gRPC would fail the call without dialling, though the broker may be back.
func (e *endpoint) use(retry bool) (*connection, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.removed {
		return nil, errRemoved
	}
	if c := e.current; c != nil && c.GetState() == connectivity.TransientFailure &&
		(!retry || time.Since(c.created) >= redialAfter) {
		e.retire()
	}
	if e.current == nil {
		conn, err := e.brokers.dialer.connect(e.address, e.target)
		if err != nil {
			return nil, err
		}
		e.current = &connection{ClientConn: conn, endpoint: e, created: time.Now()}
	}
	e.current.calls++
	return e.current, nil
}

// done ends a call. After a silent one, later calls get a new connection.
func (c *connection) done(silent bool) {
	e := c.endpoint
	e.mu.Lock()
	defer e.mu.Unlock()
	if silent && e.current == c {
		e.current = nil
	}
	c.calls--
	c.closeIfUnused()
}

func (e *endpoint) remove() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.removed = true
	e.retire()
}

func (e *endpoint) retire() {
	if c := e.current; c != nil {
		e.current = nil
		c.closeIfUnused()
	}
}

func (c *connection) closeIfUnused() {
	if c.calls == 0 && c.endpoint.current != c {
		// Closing a dead connection can block for seconds, and leases must not wait for that.
		go c.Close()
	}
}
