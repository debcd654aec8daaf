package zkstore

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/store/zkstore/sasl"
)

const (
	// A handshake's reply is a version, the timeout, the session id and a password.
	minGreetingBytes, maxGreetingBytes = 20, 256
	// configPath lists the ensemble's servers, as the server that is asked knows them.
	configPath = "/zookeeper/config"
)

var errHungUp = errors.New("it hung up during the handshake, as a server does that has no quorum, " +
	"has maxClientCnxns connections from this address (raise that, or lower --max-sessions), needs --zookeeper-tls, or has lost data")

// rejection is a failure that trying again is unlikely to mend.
type rejection struct{ error }

func (r rejection) Unwrap() error { return r.error }

// target is one address of a server.
type target struct {
	host, address string
	// patience is for the connection, and for each exchange on it.
	patience time.Duration
}

// approach is a connection before its greeting.
type approach struct {
	*wire
	digest string
	// login may be nil.
	login sasl.Login
}

// greeting is a server's answer to a handshake. Its session is zero after an expiry.
type greeting struct {
	frame     []byte
	timeout   time.Duration
	sessionID int64
	observers bool
}

func (c *Config) connect(ctx context.Context, to target) (a approach, err error) {
	ctx, cancel := context.WithTimeout(ctx, to.patience)
	defer cancel()
	if c.SASL != nil {
		if a.login, err = c.SASL.Prepare(ctx, to.host); err != nil {
			return a, rejection{err}
		}
	}
	a.digest = c.Digest
	a.wire, err = c.openWire(ctx, to)
	return a, err
}

func (c *Config) openWire(ctx context.Context, to target) (*wire, error) {
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", to.address)
	if isHangUp(err) {
		return nil, errHungUp
	} else if err != nil {
		return nil, err
	}
	config := c.TLS.Clone()
	if config == nil {
		return newWire(raw, raw, to.patience), nil
	}
	if config.ServerName == "" {
		config.ServerName = to.host
	}
	secured := tls.Client(raw, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = raw.Close()
		if isHangUp(err) {
			err = errors.New("the server hung up: check that this is its secureClientPort, and its maxClientCnxns")
		}
		return nil, fmt.Errorf("TLS handshake: %w", err)
	}
	return newWire(secured, raw, to.patience), nil
}

// greet reads the answer to a handshake that has been sent, and authenticates.
func (a approach) greet() (greeting, error) {
	g, err := a.readGreeting()
	if err != nil || g.sessionID == 0 {
		return g, explain(err)
	}
	if err := a.authenticate(); err != nil {
		return g, explain(err)
	}
	// This is also the call at which a server says that it requires authentication.
	servers, err := a.get(configPath)
	g.observers = err != nil || bytes.Contains(servers, []byte(":observer"))
	if isFailure(err) || breaksConnection(err) {
		return g, explain(err)
	}
	return g, a.SetDeadline(time.Time{})
}

func (w *wire) readGreeting() (greeting, error) {
	reply, err := w.receive(maxGreetingBytes)
	if err != nil {
		return greeting{}, err
	}
	g := greeting{frame: encode(nil, []byte(reply))}
	isShort := len(reply) < minGreetingBytes
	reply.take(4) // the version
	g.timeout, g.sessionID = time.Duration(number[int32](&reply))*time.Millisecond, number[int64](&reply)
	if isShort || (g.timeout <= 0 && g.sessionID != 0) {
		return greeting{}, errNotZooKeeper
	}
	return g, nil
}

func (a approach) authenticate() error {
	if a.login != nil {
		if err := a.login(a.exchange); err != nil {
			return err
		}
	}
	if a.digest == "" {
		return nil
	}
	_, err := a.call(opAuth, int32(0), "digest", a.digest)
	return err
}

func (w *wire) exchange(token []byte) ([]byte, error) {
	reply, err := w.call(opSASL, token)
	if errors.Is(err, codeAuthFailed) || errors.Is(err, codeAuthRequired) {
		return nil, sasl.ErrRejected
	}
	return reply.bytes(), err
}

func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// isFailure reports whether a call on a wire went unanswered.
func isFailure(err error) bool {
	_, ofNetwork := errors.AsType[net.Error](err)
	return ofNetwork || isHangUp(err) || errors.Is(err, errNotZooKeeper)
}

// explain words what has stopped a connection from being of use.
func explain(err error) error {
	switch {
	case isHangUp(err):
		return errHungUp
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errors.New("the handshake timed out")
	case err == nil || isFailure(err):
		return err
	default:
		return rejection{err}
	}
}
