// Package security tests a secured broker as its users and operators meet it.
package security

import (
	"context"
	"crypto/tls"
	"os"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	opsToken     = "secret-of-ops-0123456789"
	billingToken = "secret-of-billing-0123456789"
	blindToken   = "secret-of-blind-0123456789"
	expiredToken = "secret-that-expired-0123456789"

	tokensText = "ops " + opsToken + "\nbilling " + billingToken + "\nblind " + blindToken +
		"\nops " + expiredToken + " 2020-01-01T00:00:00Z\n"
	rulesText = `
- {identity: ops, allow: [acquire, read, revoke], prefix: ""}
- {identity: billing, allow: [acquire, read], prefix: billing/}
- {identity: blind, allow: [acquire], prefix: billing/}
`
)

var must = harness.Must

// secured is a broker with TLS, both kinds of authentication, and rules.
type secured struct {
	*harness.Broker
	authority             *harness.Authority
	certificate           harness.Certificate
	clientCA, rules, list string
}

func startSecured(t *testing.T, flags ...string) *secured {
	t.Helper()
	s := &secured{authority: harness.NewAuthority(t), rules: harness.TempFile(t, rulesText), list: harness.TempFile(t, tokensText)}
	s.certificate, s.clientCA = s.authority.Issue("broker"), harness.TempFile(t, read(t, s.authority.CertFile))
	s.Broker = harness.StartBroker(t, append([]string{
		"serve", "--zookeeper", harness.SharedZooKeeper(t).Addr(), "--root", harness.UniqueRoot(t), "--log-level", "debug",
		"--tls-cert", s.certificate.CertFile, "--tls-key", s.certificate.KeyFile,
		"--client-ca", s.clientCA, "--tokens", s.list, "--rules", s.rules,
	}, flags...)...)
	anonymous := s.sdk(t, lockbroker.Options{})
	harness.Eventually(t, "the broker to serve", func() bool { return anonymous.Health(t.Context()) == nil })
	return s
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func (s *secured) sdk(t *testing.T, options lockbroker.Options) *lockbroker.Client {
	t.Helper()
	if options.Address == "" {
		options.Address = s.Addr()
	}
	if options.CAFile == "" {
		options.CAFile = s.authority.CertFile
	}
	options.IgnoreEnvironment = true
	client, err := lockbroker.New(options)
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func (s *secured) as(t *testing.T, token string) *lockbroker.Client {
	t.Helper()
	return s.sdk(t, lockbroker.Options{TokenFile: harness.TempFile(t, token+"\r\n")})
}

// dial presents a certificate even if the broker's authorities did not issue it.
func (s *secured) dial(t *testing.T, token string, certificate *tls.Certificate) (context.Context, *grpc.ClientConn) {
	t.Helper()
	config := &tls.Config{RootCAs: s.authority.Pool()}
	if certificate != nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, nil }
	}
	conn, err := grpc.NewClient(s.Addr(), grpc.WithTransportCredentials(credentials.NewTLS(config)))
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	if token == "" {
		return t.Context(), conn
	}
	return metadata.AppendToOutgoingContext(t.Context(), "authorization", "bearer "+token), conn
}
