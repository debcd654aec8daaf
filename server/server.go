// Package server serves the lock engine over gRPC.
package server

import (
	"cmp"
	"context"
	"net"
	"sync"
	"time"

	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	"github.com/lockbroker/lockbroker/clientsdk/go/clock"
	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/access"
	"github.com/lockbroker/lockbroker/server/internal/gate"
	"github.com/lockbroker/lockbroker/server/lease"
	"github.com/lockbroker/lockbroker/server/wire"
)

// The defaults of Config.
const (
	DefaultMaxStreams              = 250_000
	DefaultMaxStreamsPerConnection = 125_000
	DefaultMaxCalls                = 50_000
	DefaultMaxWatches              = 20_000
	DefaultMaxMessageBytes         = 64 << 10
	DefaultDrainTimeout            = 2 * time.Second
)

const (
	// Pings find a stream-bound holder whose host has gone silent.
	pingAfter   = 10 * time.Second
	pingTimeout = 10 * time.Second
	// Fixed windows spare the pings with which gRPC would otherwise size them.
	streamWindow     = 64 << 10
	connectionWindow = 4 << 20
	// Workers keep their grown stacks from one stream to the next.
	streamWorkers = 512
	// lastWords is how long a stopping server waits for clients to read what it has sent.
	lastWords = 500 * time.Millisecond
)

// Config sets a Server up. Store and Engine.Layout are required.
type Config struct {
	Store  store.Store
	Engine lockengine.Config
	Leases lease.Limits
	Logger *zap.Logger
	// Guard secures the broker. Without one it serves anyone, in plain text.
	Guard *access.Guard
	// Observers hear of every wait and hold.
	Observers []lease.Observer
	// WithTrace adds a channel's own trace context to its call's. It is nil while tracing is off.
	WithTrace func(call context.Context, traceparent, tracestate string) context.Context

	MaxStreams, MaxStreamsPerConnection, MaxCalls, MaxMessageBytes int
	// MaxWatches is for each client.
	MaxWatches int
	// TimeTasks makes Stats say how long the loop has been held, which costs a little.
	TimeTasks bool
	// DrainTimeout is how long Stop waits for clients to move, and then for ZooKeeper.
	DrainTimeout time.Duration
}

// Server is a broker.
type Server struct {
	pb.UnimplementedLockServiceServer

	config         Config
	log            *zap.Logger
	loop           loop.Loop
	engine         *lockengine.Engine
	leases         *lease.Manager
	streams, calls *openLimit
	// Renewals and releases have a gate of their own, so that no query delays them.
	gate, leaseGate *gate.Gate
	frames          latestFrames
	longest         loop.Longest
	grpc            *grpc.Server
	guard           *access.Guard
	ready           chan struct{}
	stopGuard       context.CancelFunc
}

// New starts a broker, which connects to its store in the background.
func New(config Config) *Server {
	config.MaxWatches = cmp.Or(config.MaxWatches, DefaultMaxWatches)
	s := &Server{config: config, log: cmp.Or(config.Logger, zap.NewNop()), frames: latestFrames{}}
	s.gate, s.leaseGate = gate.New(queryCapacity, config.MaxWatches), gate.New(leaseCapacity, 0)
	if s.loop = loop.New(clock.Now, nil); config.TimeTasks {
		s.loop = loop.New(clock.Now, &s.longest)
	}
	s.guard, s.ready = cmp.Or(config.Guard, &access.Guard{}), make(chan struct{})
	markReady := sync.OnceFunc(func() { close(s.ready) })
	s.streams = streamLimit(cmp.Or(config.MaxStreams, DefaultMaxStreams), cmp.Or(config.MaxStreamsPerConnection, DefaultMaxStreamsPerConnection))
	s.calls = callLimit(cmp.Or(config.MaxCalls, DefaultMaxCalls), cmp.Or(config.Engine.ClientShare, lockengine.DefaultClientShare))
	s.grpc = grpc.NewServer(append(s.interceptors(),
		grpc.Creds(newConnectionCredentials(s.guard.TLS("h2"))),
		grpc.ForceServerCodecV2(sharingCodec{encoding.GetCodecV2("proto")}),
		grpc.MaxRecvMsgSize(cmp.Or(config.MaxMessageBytes, DefaultMaxMessageBytes)),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingAfter, Timeout: pingTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		grpc.StaticStreamWindowSize(streamWindow),
		grpc.StaticConnWindowSize(connectionWindow),
		grpc.NumStreamWorkers(streamWorkers),
	)...)

	checks := health.NewServer()
	setHealth := func(healthy bool) {
		status := healthpb.HealthCheckResponse_NOT_SERVING
		if healthy {
			status = healthpb.HealthCheckResponse_SERVING
			markReady()
		}
		checks.SetServingStatus("", status)
		checks.SetServingStatus(pb.LockService_ServiceDesc.ServiceName, status)
	}
	setHealth(false)
	config.Engine.Logger, config.Engine.HealthChanged = s.log, setHealth
	config.Engine.Lapsed = func(hold *lockengine.Hold) { s.leases.Lapsed(hold) }
	s.loop.Do(func() {
		s.engine = lockengine.New(s.loop, config.Store, config.Engine)
		s.leases = lease.NewManager(s.loop, s.engine, config.Leases, s.log)
		s.leases.Observe(config.Observers...)
	})
	var running context.Context
	running, s.stopGuard = context.WithCancel(context.Background())
	go s.guard.Follow(running, func() { s.loop.Do(s.leases.ReviewWaiters) })

	pb.RegisterLockServiceServer(s.grpc, s)
	healthpb.RegisterHealthServer(s.grpc, checks)
	reflection.Register(s.grpc)
	return s
}

// Ready is closed when the broker can first grant.
func (s *Server) Ready() <-chan struct{} { return s.ready }

// Health says why the broker cannot grant now, or nil.
func (s *Server) Health() (problem *wire.Error) {
	s.loop.Do(func() {
		if err := s.engine.Health(); err != nil {
			problem = wire.FromEngine(err)
		}
	})
	return problem
}

// Serve accepts connections until Stop, after which it returns nil.
func (s *Server) Serve(listener net.Listener) error { return s.grpc.Serve(listener) }

// Stop drains the broker. It returns within twice the drain timeout and a moment more.
func (s *Server) Stop() {
	defer s.stopGuard()
	stopped := make(chan struct{})
	s.loop.Do(func() {
		s.leases.Stop(cmp.Or(s.config.DrainTimeout, DefaultDrainTimeout), func() { close(stopped) })
	})
	<-stopped
	// GracefulStop alone would wait for ever on a client that does not read.
	force := time.AfterFunc(lastWords, s.grpc.Stop)
	defer force.Stop()
	s.grpc.GracefulStop()
}
