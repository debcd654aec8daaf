package zkstore

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/store/storetest"
	"github.com/lockbroker/lockbroker/test/harness"
)

// selfSigned makes one certificate for 127.0.0.1 that is the server's, the client's and their CA.
func selfSigned(t *testing.T) (pemFile string, config *tls.Config) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})...)
	pemFile = filepath.Join(t.TempDir(), "both.pem")
	must(t, os.WriteFile(pemFile, both, 0o600))

	pair, err := tls.X509KeyPair(both, both)
	must(t, err)
	config = &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(pair.Leaf)
	return pemFile, config
}

func TestMutualTLS(t *testing.T) {
	t.Parallel()
	pemFile, config := selfSigned(t)
	secure := harness.FreeAddr()
	host, port, err := net.SplitHostPort(secure)
	must(t, err)
	harness.StartZooKeeper(t, harness.ZooKeeperOptions{Config: []string{
		"secureClientPortAddress=" + host, "secureClientPort=" + port,
		"serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory",
		"ssl.keyStore.location=" + pemFile, "ssl.trustStore.location=" + pemFile,
	}})
	storetest.Connect(t, newStore(t, Config{TLS: config}, secure)).Commit(storetest.Create("/a"))

	distrustful := storetest.Dial(t, newStore(t, Config{TLS: &tls.Config{RootCAs: x509.NewCertPool()}}, secure))
	distrustful.Expect(storetest.Disconnected)
	if cause := distrustful.Cause().Error(); !strings.Contains(cause, "unknown authority") {
		t.Errorf("the cause is %q", cause)
	}
}
