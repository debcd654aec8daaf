package main

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/lockbroker/lockbroker/clientsdk/go/address"
	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
	"github.com/lockbroker/lockbroker/server"
	"github.com/lockbroker/lockbroker/server/access"
	"github.com/lockbroker/lockbroker/server/lease"
	"github.com/lockbroker/lockbroker/server/tracing"
)

// brokerFlags are the flags that serve and dev share.
type brokerFlags struct {
	Listen       []string `default:"${default_listen}" help:"Where to listen: host:port or unix:///path. Repeatable."`
	HTTPListen   []string `name:"http-listen" placeholder:"ADDR" help:"Also serve leases and queries here, as JSON over HTTP. Repeatable."`
	SocketMode   fileMode `default:"0660" help:"The permissions of a Unix socket. Whoever may write to it may connect."`
	LogLevel     string   `default:"info" help:"debug, info, warn or error. debug logs every call."`
	LogFormat    string   `default:"console" help:"console or json."`
	LogWaitAfter duration `default:"${long_wait}" help:"Log a wait that lasts this long, with who blocks it."`
	LogHoldAfter duration `default:"${long_hold}" help:"Log a hold that lasts this long."`
	DrainTimeout duration `default:"${drain_timeout}" help:"On SIGTERM, how long to wait for clients to move, and then for ZooKeeper."`

	MaxStreams              int      `group:"Limits" default:"${max_streams}" help:"Open streams in all."`
	MaxStreamsPerConnection int      `group:"Limits" default:"${max_streams_per_connection}" help:"Open streams on one connection."`
	MaxCalls                int      `group:"Limits" default:"${max_calls}" help:"Streams that have a gRPC call of their own."`
	MaxDurableStreams       int      `group:"Limits" default:"${max_durable_streams}" help:"Streams that hold or await a durable lease. Each name counts."`
	MaxWaiters              int      `group:"Limits" default:"${max_waiters}" help:"This broker's holders and waiters on one name."`
	MaxWatchesPerClient     int      `group:"Limits" default:"${max_watches_per_client}" help:"Watches and followers of one identity, or of one connection that has none."`
	ClientShare             int      `group:"Limits" default:"${client_share}" placeholder:"PERCENT" help:"The part of the broker's room for locks that one such client may take."`
	MaxMessageBytes         int      `group:"Limits" default:"${max_message_bytes}" help:"The size of one message from a client."`
	MinTTL                  duration `group:"Limits" default:"${min_ttl}" name:"min-ttl" help:"The shortest ttl."`
	MaxTTL                  duration `group:"Limits" default:"${max_ttl}" name:"max-ttl" help:"The longest ttl, and minimum hold."`
	MaxHeartbeatRate        int      `group:"Limits" default:"${max_heartbeat_rate}" help:"Heartbeats a second on one stream."`
	FirstMessageTimeout     duration `group:"Limits" default:"${first_message_timeout}" help:"How long a new stream may stay silent."`
	MaxSessions             int      `group:"Limits" default:"${max_sessions}" help:"ZooKeeper sessions. Each carries about 5,000 requests. A quarter are kept for resumes."`

	adminFlags
}

var brokerDefaults = kong.Vars{
	"default_listen":             address.Default,
	"drain_timeout":              server.DefaultDrainTimeout.String(),
	"max_streams":                strconv.Itoa(server.DefaultMaxStreams),
	"max_streams_per_connection": strconv.Itoa(server.DefaultMaxStreamsPerConnection),
	"max_calls":                  strconv.Itoa(server.DefaultMaxCalls),
	"max_durable_streams":        strconv.Itoa(lockengine.DefaultMaxDurableStreams),
	"max_waiters":                strconv.Itoa(lockengine.DefaultMaxWaiters),
	"max_watches_per_client":     strconv.Itoa(server.DefaultMaxWatches),
	"client_share":               strconv.Itoa(lockengine.DefaultClientShare),
	"max_message_bytes":          strconv.Itoa(server.DefaultMaxMessageBytes),
	"long_wait":                  lease.DefaultLimits.LongWait.String(),
	"long_hold":                  lease.DefaultLimits.LongHold.String(),
	"min_ttl":                    lease.DefaultLimits.MinTTL.String(),
	"max_ttl":                    lease.DefaultLimits.MaxTTL.String(),
	"max_heartbeat_rate":         strconv.Itoa(lease.DefaultLimits.HeartbeatRate),
	"first_message_timeout":      lease.DefaultLimits.FirstMessage.String(),
	"max_sessions":               strconv.Itoa(lockengine.DefaultMaxSessions),
}

const (
	startPatience = time.Second
	heapFloor     = 24 << 20
)

// fileMode is permissions in octal.
type fileMode fs.FileMode

func (m *fileMode) UnmarshalText(text []byte) error {
	mode, err := strconv.ParseUint(strings.TrimSpace(string(text)), 8, 9)
	if err != nil {
		return fmt.Errorf("expected permissions in octal, such as 0660, but got %q", text)
	}
	*m = fileMode(mode)
	return nil
}

// broker is a server that has yet to get its store.
type broker struct {
	config                   server.Config
	addresses, httpAddresses []address.Address
	socketMode               fs.FileMode
	// admin may be nil.
	admin *adminSite
}

// listenPolicy says whether a non-local address is allowed, and what to say if it is not.
type listenPolicy struct {
	allowRemote bool
	remedy      string
}

func (p listenPolicy) parse(flag, text string) (address.Address, error) {
	addr, err := address.ParseListen(text)
	if err != nil {
		return addr, usageError("%s: %w", flag, err)
	}
	if !addr.IsLocal() && !p.allowRemote {
		return addr, usageError("%s: %s is not a local address: %s", flag, addr, p.remedy)
	}
	return addr, nil
}

func (p listenPolicy) parseAll(flag string, texts []string) (addresses []address.Address, err error) {
	addresses = make([]address.Address, len(texts))
	for i := 0; i < len(texts) && err == nil; i++ {
		addresses[i], err = p.parse(flag, texts[i])
	}
	return addresses, err
}

// newBroker checks the flags.
func (f *brokerFlags) newBroker(policy listenPolicy) (*broker, error) {
	if min(f.MaxStreams, f.MaxStreamsPerConnection, f.MaxCalls, f.MaxDurableStreams, f.MaxWaiters, f.MaxWatchesPerClient, f.MaxHeartbeatRate, f.MaxSessions) <= 0 ||
		min(f.MinTTL, f.DrainTimeout, f.FirstMessageTimeout, f.LogWaitAfter, f.LogHoldAfter) <= 0 {
		return nil, usageError("every --max-… limit, --min-ttl, --log-…-after and every timeout must be above zero")
	}
	if f.MaxMessageBytes < server.MinMessageBytes {
		return nil, usageError("--max-message-bytes must be %d or more, which the API allows clients to send", server.MinMessageBytes)
	}
	if f.ClientShare < 1 || f.ClientShare > 100 {
		return nil, usageError("--client-share must be a percentage from 1 to 100")
	}
	if f.MinTTL > f.MaxTTL {
		return nil, usageError("--min-ttl must not be above --max-ttl")
	}
	log, err := f.logger()
	if err != nil {
		return nil, err
	}
	b := &broker{socketMode: fs.FileMode(f.SocketMode), config: server.Config{
		Logger: log,
		Guard:  &access.Guard{},
		Engine: lockengine.Config{MaxWaiters: f.MaxWaiters, MaxDurableStreams: f.MaxDurableStreams, MaxSessions: f.MaxSessions, ClientShare: f.ClientShare},
		Leases: lease.Limits{
			MinTTL:        time.Duration(f.MinTTL),
			MaxTTL:        time.Duration(f.MaxTTL),
			LongWait:      time.Duration(f.LogWaitAfter),
			LongHold:      time.Duration(f.LogHoldAfter),
			HeartbeatRate: f.MaxHeartbeatRate,
			FirstMessage:  time.Duration(f.FirstMessageTimeout),
		},
		MaxStreams:              f.MaxStreams,
		MaxStreamsPerConnection: f.MaxStreamsPerConnection,
		MaxCalls:                f.MaxCalls,
		MaxWatches:              f.MaxWatchesPerClient,
		MaxMessageBytes:         f.MaxMessageBytes,
		DrainTimeout:            time.Duration(f.DrainTimeout),
	}}
	if b.addresses, err = policy.parseAll("--listen", f.Listen); err != nil {
		return nil, err
	}
	if b.httpAddresses, err = policy.parseAll("--http-listen", f.HTTPListen); err != nil {
		return nil, err
	}
	if len(b.addresses) == 0 {
		return nil, usageError("--listen: no address is given")
	}
	b.admin, err = f.newAdminSite(policy)
	return b, err
}

func (f *brokerFlags) logger() (*zap.Logger, error) {
	level, err := zapcore.ParseLevel(strings.ToLower(strings.TrimSpace(f.LogLevel)))
	if err != nil {
		return nil, usageError("--log-level: must be debug, info, warn or error, and is %q", f.LogLevel)
	}
	config := zap.NewProductionConfig()
	config.Level, config.Encoding = zap.NewAtomicLevelAt(level), strings.ToLower(strings.TrimSpace(f.LogFormat))
	config.DisableCaller, config.DisableStacktrace = true, true
	config.EncoderConfig.EncodeTime, config.EncoderConfig.EncodeDuration = zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	log, err := config.Build()
	if err != nil {
		return nil, usageError("--log-format: must be console or json, and is %q", f.LogFormat)
	}
	return log, nil
}

func (b *broker) listen(addr address.Address) (net.Listener, error) {
	listener, err := server.Listen(addr.Network, addr.Target, b.socketMode)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", addr, err)
	}
	return listener, nil
}

func announce(what string, listener net.Listener) {
	fmt.Println(what, address.Address{Network: listener.Addr().Network(), Target: listener.Addr().String()})
}

// run serves until SIGTERM or SIGINT, and then drains.
func (b *broker) run(st store.Store, places layout.Layout) (err error) {
	// A small heap would be collected hundreds of times a second. These pages are never touched.
	defer runtime.KeepAlive(make([]byte, heapFloor))
	signalled, stopSignals := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stopSignals()

	if tracer := tracing.FromEnvironment(version(), b.config.Logger); tracer != nil {
		defer tracer.Close()
		b.config.Observers, b.config.WithTrace = append(b.config.Observers, tracer), tracing.WithTrace
	}

	var listeners []net.Listener
	for _, addr := range slices.Concat(b.addresses, b.httpAddresses) {
		listener, err := b.listen(addr)
		if err != nil {
			return err
		}
		defer listener.Close()
		listeners = append(listeners, listener)
	}
	var adminListener net.Listener
	if b.admin != nil {
		if adminListener, err = b.listen(b.admin.address); err != nil {
			return err
		}
		defer adminListener.Close() // after the drain, which probes and scrapes can thus see
	}
	b.config.Store, b.config.Engine.Layout = st, places
	if b.admin != nil {
		b.admin.metrics.Instrument(&b.config)
	}
	s := server.New(b.config)
	failed := make(chan error, len(listeners)+1)
	if b.admin != nil {
		announce("admin on", adminListener)
		go func() { failed <- b.admin.serve(adminListener, s, b.config) }()
	}
	// Clients that connect meanwhile wait in the listeners' backlog, and so are not turned away.
	select {
	case <-s.Ready():
	case <-time.After(startPatience):
	}
	for _, listener := range listeners[len(b.addresses):] {
		announce("http on", listener)
		web := s.NewHTTP(listener)
		defer web.Stop()
		go func() { failed <- web.Serve() }()
	}
	for _, listener := range listeners[:len(b.addresses)] {
		announce("listening on", listener)
		go func() { failed <- s.Serve(listener) }()
	}

	select {
	case err = <-failed:
	case <-signalled.Done():
	}
	stopSignals() // a second signal ends the process at once, which breaks no promise either
	b.config.Logger.Info("draining")
	s.Stop()
	return err
}
