package cli_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"strings"
	"testing"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// selfSigned writes cert.pem and key.pem, which serve as authority, server and client alike.
func (u user) selfSigned() tls.Certificate {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	must(u.t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(u.t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(u.t, err)
	u.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})), 0o600)
	u.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})), 0o600)
	return tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: private}
}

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
	server := grpc.NewServer(grpc.UnknownServiceHandler(deny), grpc.Creds(credentials.NewTLS(&tls.Config{
		Certificates: []tls.Certificate{u.selfSigned()},
		ClientAuth:   tls.RequireAnyClientCert,
	})))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)

	const flags = "--ca-file cert.pem --cert-file cert.pem --key-file key.pem --token-file token"
	u.run(flags+" x", "echo ran").exits(77).printed("").complained("<Bearer example>")
	u.start("check x 1 " + flags).exits(77).complained("<Bearer example>")
	u.start("list --ca-file cert.pem").exits(69)
	u.start("list --tls").exits(69).complained("certificate")
}

func TestFlagWinsOverItsVariable(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u = u.with("LOCKBROKER_TLS=TRUE")
	u.start("health").exits(69)
	u.start("health --tls=false").exits(0)
}
