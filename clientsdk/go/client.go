package lockbroker

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/lockbroker/lockbroker/clientsdk/go/address"
	"github.com/lockbroker/lockbroker/clientsdk/go/protocol"
)

// DefaultTTL is how long a lock outlives a holder that has gone silent, unless told otherwise.
const DefaultTTL = 10 * time.Second

// Options configures a Client. An empty field takes the environment variable that is named here.
type Options struct {
	// Address is host:port or unix:///path, or several with commas between. A host name stands for
	// every address that it resolves to. Each lock has a preferred broker among them, whatever their
	// order, except that Unix sockets come first. LOCKBROKER_ADDR; else 127.0.0.1:5625.
	Address string
	// TTL is the default for WithTTL; else DefaultTTL.
	TTL time.Duration
	// Owner is the default for WithOwner; else host/program/pid/task-N, where N counts the client's
	// requests, and those made under a lease's context share its number.
	Owner string
	// FailOnDeadlock gives every request that option.
	FailOnDeadlock bool

	// TLS turns TLS on, as does any of the three files below. LOCKBROKER_TLS.
	TLS bool
	// CAFile holds the authorities to trust in place of the system's. LOCKBROKER_CA_FILE.
	CAFile string
	// CertFile and KeyFile identify this client. LOCKBROKER_CERT_FILE and LOCKBROKER_KEY_FILE.
	// These two and CAFile are read again for each connection.
	CertFile, KeyFile string
	// TokenFile holds a bearer token, and is read again when a second has passed. It needs TLS,
	// loopback or a Unix socket. LOCKBROKER_TOKEN_FILE.
	TokenFile string
	// IgnoreEnvironment leaves those variables unread, for a program that has its own settings.
	IgnoreEnvironment bool

	// Logger hears of failed brokers, retries and losses, each kind at most once in 5 s; else
	// slog.Default.
	Logger *slog.Logger
	// InjectTrace sets "traceparent" and "tracestate" in headers from a caller's context, so that
	// each request joins its caller's trace. It is the Inject of an OpenTelemetry propagator, with
	// propagation.MapCarrier(headers).
	InjectTrace func(ctx context.Context, headers map[string]string)

	// Dialer replaces net.Dialer's DialContext. A lock frees as soon as the Unix socket that it was
	// taken on closes, so for "unix" it must connect straight to the broker, and leave closing to
	// the client. A duplicate of that socket keeps it open.
	Dialer func(ctx context.Context, network, target string) (net.Conn, error)
	// LookupHost replaces net.DefaultResolver's.
	LookupHost func(ctx context.Context, host string) ([]string, error)
	// DialOptions are added to the client's own, for interceptors and stats handlers. With any, each
	// lease gets a call of its own for them to see, as does one whose context has outgoing metadata.
	// Other leases share a call, which is much cheaper.
	DialOptions []grpc.DialOption
}

// Client takes locks and asks about them. It is safe for concurrent use.
type Client struct {
	ttl            time.Duration
	owner          string
	ownerIsDefault bool
	tasks          atomic.Uint64
	failOnDeadlock bool

	brokers *brokers
	// intercepted is set if the caller's DialOptions may want to see a call for each lease.
	intercepted bool

	injectTrace func(context.Context, map[string]string)
	logger      *slog.Logger
	topics      topics

	life   context.Context // ends with Close
	end    context.CancelFunc
	leases leases
}

// New checks the options and returns a client. It connects on first use.
func New(options Options) (*Client, error) {
	addresses, err := address.ParseList(cmp.Or(options.Address, options.environment("ADDR"), address.Default))
	if err != nil {
		return nil, invalid(err)
	}
	if options.TTL < 0 {
		return nil, invalid(errTTL)
	}
	security, err := securityOptions(options, addresses)
	if err != nil {
		return nil, invalid(err)
	}
	c := &Client{
		ttl:            cmp.Or(options.TTL, DefaultTTL),
		owner:          cmp.Or(options.Owner, OwnerFor(os.Args[0])),
		ownerIsDefault: options.Owner == "",
		failOnDeadlock: options.FailOnDeadlock,

		intercepted: len(options.DialOptions) > 0,
		injectTrace: options.InjectTrace,
		logger:      options.Logger,
	}
	dialer := &dialer{dial: options.Dialer, options: append(security, options.DialOptions...), leases: c.leases.all}
	if dialer.dial == nil {
		dialer.dial = new(net.Dialer).DialContext
	}
	c.brokers = newBrokers(addresses, dialer, &options)
	c.leases.timerAt, c.leases.onEmpty, c.leases.callsEnded = protocol.Never, c.brokers.close, make(chan struct{})
	c.life, c.end = context.WithCancel(context.Background())
	return c, nil
}

// closeGrace is how long Close waits for brokers to hear of it.
const closeGrace = time.Second

// Close ends every call and wait. A lease that is still held becomes lost, with an error that also
// matches ErrClosed. As work may still be running under it, its lock passes on only when it is
// released, 2 s after the process has ended, or at the deadline that it had, whichever comes first.
// Close does not wait for that: it gives brokers a second to hear of it, and returns nil. A Handle's
// lock is left as it is.
func (c *Client) Close() error {
	c.end()
	c.leases.close()
	leases := c.leases.all()
	for _, lease := range leases {
		lease.abandon()
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	for _, lease := range leases {
		if lease.awaitAbandoned(ctx) != nil {
			break
		}
	}
	select {
	case <-c.leases.callsEnded:
	case <-ctx.Done():
	}
	return nil
}

func (o *Options) environment(name string) string {
	if o.IgnoreEnvironment {
		return ""
	}
	return strings.TrimSpace(os.Getenv("LOCKBROKER_" + name))
}

// OwnerFor returns host/program/pid, for a process that takes locks on behalf of another program.
func OwnerFor(program string) string {
	host, _ := os.Hostname()
	// At most 64 bytes of each, which leaves the whole within the API's 256.
	short := func(text string) string { return strings.ToValidUTF8(text[:min(len(text), 64)], "?") }
	return fmt.Sprintf("%s/%s/%d", short(host), short(filepath.Base(program)), os.Getpid())
}
