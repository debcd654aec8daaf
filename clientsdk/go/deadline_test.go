package lockbroker

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/lockbroker/lockbroker/clientsdk/go/clock"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// suspended moves the SDK's clock as a suspend does: with no effect on Go's timers.
var suspended atomic.Int64

func init() {
	now = func() time.Duration { return clock.Now() + time.Duration(suspended.Load()) }
}

// generous grants all that it is asked for.
type generous struct {
	pb.UnimplementedLockServiceServer
}

func (generous) Multiplex(call pb.LockService_MultiplexServer) error {
	for {
		batch, err := call.Recv()
		if err != nil {
			return err
		}
		for _, request := range batch.GetRequests() {
			if ttl := request.GetMessage().GetTtl(); ttl != nil {
				granted := &pb.AcquireResponse_Granted{Granted: &pb.Granted{FencingToken: 7, Promise: &pb.Promise{ValidFor: ttl}}}
				response := &pb.ChannelResponse{Channel: request.GetChannel(), Message: &pb.AcquireResponse{Event: granted}}
				_ = call.Send(&pb.MultiplexResponse{Responses: []*pb.ChannelResponse{response}})
			}
		}
	}
}

func holdForAnHour(t *testing.T) *Lease {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	pb.RegisterLockServiceServer(server, generous{})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	client, err := New(Options{Address: listener.Addr().String(), IgnoreEnvironment: true, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	lease, err := client.Acquire(t.Context(), "x", WithTTL(time.Hour))
	if err != nil {
		t.Fatal(err)
	}
	return lease
}

func TestFirstCheckAfterASuspendSaysNotHeld(t *testing.T) {
	for name, isLost := range map[string]func(*Lease, context.Context) bool{
		"Held":     func(lease *Lease, _ context.Context) bool { return !lease.Held() },
		"Deadline": func(lease *Lease, _ context.Context) bool { return time.Until(lease.Deadline()) <= 0 },
		"Err":      func(_ *Lease, ctx context.Context) bool { return ctx.Err() != nil },
		"Done": func(_ *Lease, ctx context.Context) bool {
			select {
			case <-ctx.Done():
				return true
			default:
				return false
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			lease := holdForAnHour(t)
			ctx := lease.Context()
			if isLost(lease, ctx) {
				t.Fatal("it is lost before the suspend")
			}
			suspended.Add(int64(time.Hour))
			if !isLost(lease, ctx) || !errors.Is(lease.Release(), ErrLost) {
				t.Error("it is held after the suspend")
			}
		})
	}
}

func TestWorkThatOnlyWaitsHearsOfASuspend(t *testing.T) {
	lease := holdForAnHour(t)
	done, leases := lease.Context().Done(), &lease.client.leases
	time.Sleep(clock.MaxSleep + clock.MaxSleep/4) // The first heartbeat has gone, and the next is seconds away.
	leases.mu.Lock()
	if sleep := leases.timerAt - now(); sleep > clock.MaxSleep {
		t.Errorf("it sleeps for %v", sleep)
	}
	leases.mu.Unlock()
	suspended.Add(int64(time.Hour))
	select {
	case <-done:
	case <-time.After(30 * time.Second):
		t.Error("the context has not ended")
	}
}
