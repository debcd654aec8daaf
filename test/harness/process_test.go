package harness_test

import (
	"net"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/lockbroker/lockbroker/test/harness"
)

func TestProcessReportsHowItEnded(t *testing.T) {
	t.Parallel()
	p := harness.StartProcess(t, harness.Command{Path: "sh", Args: []string{"-c", "echo up; exec sleep 600"}})
	must(t, p.AwaitStdout("up\n"))
	p.Pause()
	must(t, p.Restart())
	must(t, p.AwaitStdout("up\nup\n"))
	if code, err := p.Terminate(); code != 143 || err != nil {
		t.Errorf("Terminate: got %d, %v; want 143", code, err)
	}
	if err := p.AwaitStdout("never"); err == nil {
		t.Error("AwaitStdout succeeded on output that never came")
	}
}

func TestNginxReloadCutsStreamsAndGoesOnForwarding(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server := grpc.NewServer()
	healthpb.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	nginx := harness.StartNginx(t, listener.Addr().String(), harness.NginxOptions{})
	conn, err := grpc.NewClient(nginx.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	defer conn.Close()
	stream, err := healthpb.NewHealthClient(conn).Watch(t.Context(), &healthpb.HealthCheckRequest{})
	must(t, err)
	_, err = stream.Recv()
	must(t, err)

	must(t, nginx.Reload())
	if _, err := stream.Recv(); err == nil {
		t.Error("the stream outlived the reload")
	}
	if !harness.Serving(nginx.Addr()) {
		t.Error("nginx does not forward after the reload")
	}
}
