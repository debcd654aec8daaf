package access

import (
	"crypto/tls"
	"crypto/x509"
	"errors"

	"go.uber.org/zap"
)

func parseKeyPair(files ...[]byte) (*tls.Certificate, error) {
	certificate, err := tls.X509KeyPair(withoutBOM(files[0]), withoutBOM(files[1]))
	return &certificate, err
}

func parseAuthorities(files ...[]byte) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(withoutBOM(files[0])) {
		return nil, errors.New("it has no PEM certificate")
	}
	return pool, nil
}

// TLS returns a server's settings for the given ALPN protocols, or nil if there is no certificate.
// A connection keeps the certificates that it began with, so a rotation drops no lease.
func (g *Guard) TLS(protocols ...string) *tls.Config {
	if g.certificate == nil {
		return nil
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
			config := &tls.Config{
				MinVersion:   tls.VersionTLS12,
				NextProtos:   protocols,
				Certificates: []tls.Certificate{*g.certificate.get()},
			}
			if g.clientCAs != nil {
				// A missing certificate is refused per call, so that probes and tokens get through.
				config.ClientAuth, config.ClientCAs = tls.VerifyClientCertIfGiven, g.clientCAs.get()
			}
			return config, nil
		},
	}
}

func identityOf(certificate *x509.Certificate) (string, error) {
	switch {
	case len(certificate.URIs) > 0:
		return certificate.URIs[0].String(), nil
	case certificate.Subject.CommonName != "":
		return certificate.Subject.CommonName, nil
	case len(certificate.DNSNames) > 0:
		return certificate.DNSNames[0], nil
	default:
		return "", errors.New("the client certificate has no URI, common name or DNS name to go by")
	}
}

// ClientTLS returns settings for the broker's own connections. Without a caFile it trusts the
// system's authorities. The certificate is optional, and is read again as it changes.
func ClientTLS(caFile, certFile, keyFile string, log *zap.Logger) (*tls.Config, error) {
	authorities, caErr := load(log, parseAuthorities, caFile)
	certificate, certErr := load(log, parseKeyPair, certFile, keyFile)
	if err := errors.Join(caErr, certErr); err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if authorities != nil {
		config.RootCAs = authorities.get()
	}
	if certificate != nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			certificate.refresh()
			return certificate.get(), nil
		}
	}
	return config, nil
}
