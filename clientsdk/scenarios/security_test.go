//go:build scenarios

package scenarios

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
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

// identity is a certificate and its key, in memory and as files.
type identity struct {
	tls.Certificate
	certFile, keyFile string
}

// newIdentity makes an authority if issuer is nil, and otherwise a certificate for localhost only.
func (s *scene) newIdentity(name string, issuer *identity) *identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	s.check(err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		BasicConstraintsValid: true, IsCA: issuer == nil, KeyUsage: x509.KeyUsageCertSign,
	}
	parent, signer := template, any(key)
	if issuer != nil {
		parent, signer = issuer.Leaf, issuer.PrivateKey
		template.DNSNames, template.KeyUsage = []string{"localhost"}, x509.KeyUsageDigitalSignature
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	s.check(err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	s.check(err)
	id := &identity{
		certFile: s.file("cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		keyFile:  s.file("key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})),
	}
	id.Certificate, err = tls.LoadX509KeyPair(id.certFile, id.keyFile)
	s.check(err)
	return id
}

func TestMutualTLS(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		authority := s.newIdentity("authority", nil)
		server, user := s.newIdentity("broker", authority), s.newIdentity("user", authority)
		config := &tls.Config{
			Certificates: []tls.Certificate{server.Certificate},
			ClientAuth:   tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool(),
		}
		config.ClientCAs.AddCert(authority.Leaf)
		b := s.scripted(grpc.Creds(credentials.NewTLS(config)))
		_, port, _ := net.SplitHostPort(b.addr)

		right := request{Address: "localhost:" + port, CAFile: authority.certFile, CertFile: user.certFile, KeyFile: user.keyFile}
		otherName, otherAuthority, systemRoots, anonymous := right, right, right, right
		otherName.Address = b.addr
		otherAuthority.CAFile = s.newIdentity("stranger", nil).certFile
		systemRoots.CAFile = ""
		anonymous.CertFile, anonymous.KeyFile = "", ""
		for _, wrong := range []request{otherName, otherAuthority, systemRoots, anonymous, {Address: right.Address}} {
			s.open(s.adapter(), wrong).ask(longLease).fails("unavailable")
		}
		b.wasNotAsked()
		s.open(s.adapter(), right).holdAt(b)
		s.open(s.adapter(), request{Address: s.broker(0), TLS: true}).try(request{}).fails("unavailable")
	})
}

func TestBearerTokenIsTrimmedAndReadAgain(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		b, file := s.scripted(), s.file("token", []byte(" first\r\n"))
		c := s.open(s.adapter(), request{Address: b.addr, TokenFile: file})
		sent := func() []string {
			l, st := c.ask(longLease), b.accept()
			st.end(pb.Reason_REASON_UNAUTHENTICATED)
			s.require(!strings.Contains(l.fails("denied").Message, "first"), "no error shows the token")
			return st.header("authorization")
		}
		header := sent()
		s.require(slices.Equal(header, []string{"Bearer first"}), "the token is sent", header)
		s.check(os.WriteFile(file, []byte("second\n"), 0o600))
		harness.Eventually(s, "the new token", func() bool { return slices.Equal(sent(), []string{"Bearer second"}) })
	})
}
