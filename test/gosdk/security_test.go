package gosdk

import (
	"crypto/tls"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/test/harness"
)

func write(t *testing.T, path, content string) string {
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestTLSFilesAreReadForEachConnection(t *testing.T) {
	authority := harness.NewAuthority(t)
	config := &tls.Config{Certificates: []tls.Certificate{authority.Issue("server").TLS}, ClientAuth: tls.RequireAnyClientCert}
	f := startFake(t, grpc.Creds(credentials.NewTLS(config)))

	ca, own := harness.NewAuthority(t).CertFile, authority.Issue("old").BothFile
	t.Setenv("LOCKBROKER_ADDR", f.addr)
	t.Setenv("LOCKBROKER_CA_FILE", ca)
	t.Setenv("LOCKBROKER_CERT_FILE", own)
	t.Setenv("LOCKBROKER_KEY_FILE", own)
	client := connect(t, lockbroker.Options{})
	if err := client.Health(t.Context()); !strings.Contains(wantKind(t, err, lockbroker.ErrUnavailable).Message, "x509") {
		t.Fatalf("an untrusted broker gave %v", err)
	}

	must(t, os.Rename(authority.CertFile, ca))
	must(t, os.Rename(authority.Issue("new").BothFile, own))
	lease, c, _ := f.hold(client)
	caller, _ := peer.FromContext(c.stream.Context())
	wantEqual(t, caller.AuthInfo.(credentials.TLSInfo).State.PeerCertificates[0].Subject.CommonName, "new")
	must(t, c.release(lease))
}

func TestTokenIsTrimmedAndRotates(t *testing.T) {
	t.Parallel()
	f := startFake(t)
	path := write(t, filepath.Join(t.TempDir(), "token"), " old\r\n")
	client := connect(t, lockbroker.Options{Address: f.addr, TokenFile: path})
	sent := func() string {
		lease, c, _ := f.hold(client)
		must(t, c.release(lease))
		return strings.Join(metadata.ValueFromIncomingContext(c.stream.Context(), "authorization"), ",")
	}
	wantEqual(t, sent(), "Bearer old")
	write(t, path, "")
	time.Sleep(2 * time.Second) // a call takes new leases for a second, and a token is kept as long
	wantEqual(t, sent(), "Bearer old")
	write(t, path, "new\n")
	harness.EventuallyEqual(t, "the new token", "Bearer new", sent)
}

func TestBadOptions(t *testing.T) {
	dir := t.TempDir()
	token := write(t, filepath.Join(dir, "token"), "secret")
	for want, options := range map[string]lockbroker.Options{
		"the port is missing":                {Address: "broker"},
		"ttl must be above zero":             {TTL: -1},
		"not sent in plain text to b.test:1": {Address: "localhost:1,b.test:1", TokenFile: token},
		"one line of printable ASCII":        {TokenFile: write(t, filepath.Join(dir, "two"), "secret\nsecret")},
		"no such file":                       {TokenFile: filepath.Join(dir, "absent")},
		"holds no PEM certificate":           {CAFile: token},
		"must be given together":             {CertFile: token},
		"failed to find any PEM data":        {CertFile: token, KeyFile: token},
	} {
		options.IgnoreEnvironment = true
		_, err := lockbroker.New(options)
		if got := wantKind(t, err, lockbroker.ErrInvalid).Message; !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("got %q, want %q", got, want)
		}
	}

	remote := lockbroker.Options{Address: "b.test:1", TokenFile: token}
	t.Setenv("LOCKBROKER_TLS", "yes please")
	_, err := lockbroker.New(remote)
	wantKind(t, err, lockbroker.ErrInvalid)
	t.Setenv("LOCKBROKER_TLS", " tRue\n")
	client, err := lockbroker.New(remote)
	must(t, err)
	must(t, client.Close())
}
