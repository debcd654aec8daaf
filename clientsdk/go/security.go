package lockbroker

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/lockbroker/lockbroker/clientsdk/go/address"
)

const tokenMaxAge = time.Second

// securityOptions reads every file once, so that a mistake shows at the start.
func securityOptions(options Options, addresses []address.Address) ([]grpc.DialOption, error) {
	files := tlsFiles{
		TransportCredentials: credentials.NewTLS(nil),
		ca:                   cmp.Or(options.CAFile, options.environment("CA_FILE")),
		cert:                 cmp.Or(options.CertFile, options.environment("CERT_FILE")),
		key:                  cmp.Or(options.KeyFile, options.environment("KEY_FILE")),
	}
	useTLS, err := strconv.ParseBool(strings.ToLower(cmp.Or(options.environment("TLS"), "false")))
	if err != nil {
		return nil, fmt.Errorf("LOCKBROKER_TLS must be true or false, not %q", options.environment("TLS"))
	}
	useTLS = useTLS || options.TLS || files.ca != "" || files.cert != "" || files.key != ""

	transport := insecure.NewCredentials()
	if useTLS {
		if _, err := files.load(); err != nil {
			return nil, err
		}
		transport = files
	}
	result := []grpc.DialOption{grpc.WithTransportCredentials(transport)}

	token := &tokenFile{path: cmp.Or(options.TokenFile, options.environment("TOKEN_FILE"))}
	if token.path == "" {
		return result, nil
	}
	for _, a := range addresses {
		if !useTLS && !a.IsLocal() {
			return nil, fmt.Errorf("a token is not sent in plain text to %s: turn TLS on", a)
		}
	}
	if err := token.load(); err != nil {
		return nil, err
	}
	return append(result, grpc.WithPerRPCCredentials(token)), nil
}

// tlsFiles reads its files for each handshake, so that they can be rotated.
type tlsFiles struct {
	credentials.TransportCredentials
	ca, cert, key string
}

func (f tlsFiles) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	config, err := f.load()
	if err != nil {
		return nil, nil, err
	}
	return credentials.NewTLS(config).ClientHandshake(ctx, authority, conn)
}

func (f tlsFiles) Clone() credentials.TransportCredentials { return f }

func (f tlsFiles) load() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if f.ca != "" {
		pem, err := os.ReadFile(f.ca)
		if err != nil {
			return nil, fmt.Errorf("CA file: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("CA file %s holds no PEM certificate", f.ca)
		}
	}
	if (f.cert == "") != (f.key == "") {
		return nil, errors.New("a certificate file and a key file must be given together")
	}
	if f.cert != "" {
		certificate, err := tls.LoadX509KeyPair(f.cert, f.key)
		if err != nil {
			return nil, fmt.Errorf("certificate %s with key %s: %w", f.cert, f.key, err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

// tokenFile sends a file's content as a bearer token.
type tokenFile struct {
	path string

	mu       sync.Mutex
	readAt   time.Time
	metadata map[string]string
}

func (t *tokenFile) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.readAt) >= tokenMaxAge {
		_ = t.load() // A file that is being replaced may be empty or gone: the last token stands.
	}
	return t.metadata, nil
}

// RequireTransportSecurity is false because New allows plain text to local addresses only.
func (t *tokenFile) RequireTransportSecurity() bool { return false }

func (t *tokenFile) load() error {
	t.readAt = time.Now()
	content, err := os.ReadFile(t.path)
	if err != nil {
		return fmt.Errorf("token file: %w", err)
	}
	token := strings.TrimSpace(string(content))
	if token == "" || !fitsHeader(token) {
		return fmt.Errorf("token file %s must hold one line of printable ASCII", t.path)
	}
	t.metadata = map[string]string{"authorization": "Bearer " + token}
	return nil
}
