package cli_test

import (
	"crypto/tls"
	"net"
	"strings"
	"testing"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

// deny refuses every call, and repeats the credentials that came with it.
func deny(_ any, stream grpc.ServerStream) error {
	received := metadata.ValueFromIncomingContext(stream.Context(), "authorization")
	denial, err := status.New(codes.PermissionDenied, "got <"+strings.Join(received, ",")+">").
		WithDetails(&errdetails.ErrorInfo{Domain: "lockbroker", Reason: pb.Reason_REASON_DENIED.String()})
	if err != nil {
		return err
	}
	return denial.Err()
}

func TestSecurityFlagsReachTheServer(t *testing.T) {
	t.Parallel()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	u := newUser(t, listener.Addr().String())
	u.write("token", "example\n", 0o600)
	authority := harness.NewAuthority(t)
	server := grpc.NewServer(grpc.UnknownServiceHandler(deny), grpc.Creds(credentials.NewTLS(&tls.Config{
		Certificates: []tls.Certificate{authority.Issue("server").TLS},
		ClientAuth:   tls.RequireAnyClientCert,
	})))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)

	own := authority.Issue("client")
	flags := "--ca-file " + authority.CertFile + " --cert-file " + own.CertFile + " --key-file " + own.KeyFile + " --token-file token"
	u.run(flags+" x", "echo ran").exits(77).printed("").complained("<Bearer example>")
	u.start("check x 1 " + flags).exits(77).complained("<Bearer example>")
	u.start("list --ca-file " + authority.CertFile).exits(69)
	u.start("list --tls").exits(69).complained("certificate")
}

func TestFlagWinsOverItsVariable(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u = u.with("LOCKBROKER_TLS=TRUE")
	u.start("health").exits(69)
	u.start("health --tls=false").exits(0)
}
