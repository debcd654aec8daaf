// Package sasl is the client's side of the two SASL mechanisms that ZooKeeper has. Neither protects
// the connection afterwards, as ZooKeeper has no security layer but TLS.
package sasl

import (
	"context"
	"errors"
)

// Mechanism is a set of credentials. It is safe for concurrent use.
type Mechanism interface {
	// Prepare does all that needs no connection to host.
	Prepare(ctx context.Context, host string) (Login, error)
}

// Login authenticates one connection. exchange sends a token, and returns the server's.
type Login func(exchange func(token []byte) ([]byte, error)) error

// ErrRejected is what exchange returns when the server refuses a token.
var ErrRejected = errors.New("the server rejected the credentials")

// errNoToken is how a server fails if it has no SASL, or allowSaslFailedClients.
var errNoToken = errors.New("the server has no SASL set up, or rejected the credentials")

// step is an exchange that must bring a token.
func step(exchange func([]byte) ([]byte, error), token []byte) ([]byte, error) {
	reply, err := exchange(token)
	if err == nil && len(reply) == 0 {
		return nil, errNoToken
	}
	return reply, err
}

func isRefusal(err error) bool { return errors.Is(err, ErrRejected) || errors.Is(err, errNoToken) }
