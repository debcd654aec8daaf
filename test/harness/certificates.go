package harness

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
	"testing"
	"time"
)

// Certificate is a certificate and its key, each in a PEM file.
type Certificate struct {
	CertFile, KeyFile string
	// BothFile has the key and the certificate, as ZooKeeper wants them.
	BothFile string
	TLS      tls.Certificate
}

// Authority issues certificates. Its own CertFile is what others trust.
type Authority struct {
	Certificate
	t testing.TB
}

// NewAuthority makes a certificate authority for one test.
func NewAuthority(t testing.TB) *Authority {
	t.Helper()
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test authority " + rand.Text()}, NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	return &Authority{Certificate: sign(t, template, nil), t: t}
}

// Pool trusts this authority alone.
func (a *Authority) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(a.TLS.Leaf)
	return pool
}

// Issue returns a certificate with a common name, for a client or for a server on loopback.
func (a *Authority) Issue(name string) Certificate {
	return a.IssueUntil(name, time.Now().Add(time.Hour))
}

// IssueUntil is Issue with an expiry, which may be in the past.
func (a *Authority) IssueUntil(name string, expiry time.Time) Certificate {
	a.t.Helper()
	return sign(a.t, &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: expiry,
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, &a.TLS)
}

func sign(t testing.TB, template *x509.Certificate, issuer *tls.Certificate) Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-24 * time.Hour)
	certDER, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	Must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	Must(t, err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})

	dir := t.TempDir()
	write := func(name string, content []byte) string {
		Must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		return filepath.Join(dir, name)
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	Must(t, err)
	return Certificate{
		CertFile: write("cert.pem", certPEM), KeyFile: write("key.pem", keyPEM),
		BothFile: write("both.pem", append(keyPEM, certPEM...)), TLS: pair,
	}
}

// StartTLSZooKeeper starts a server that also has a port for mutual TLS, and returns that address.
func StartTLSZooKeeper(t testing.TB, authority *Authority, jvmFlags ...string) (z *ZooKeeper, secureAddr string) {
	t.Helper()
	secureAddr = FreeAddr()
	host, port, _ := net.SplitHostPort(secureAddr)
	return StartZooKeeper(t, ZooKeeperOptions{JVMFlags: jvmFlags, Config: []string{
		"secureClientPortAddress=" + host, "secureClientPort=" + port,
		"serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory",
		"ssl.keyStore.location=" + authority.Issue("zookeeper").BothFile, "ssl.trustStore.location=" + authority.CertFile,
	}}), secureAddr
}
