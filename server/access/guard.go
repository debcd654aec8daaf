// Package access decides who a caller is and what it may do. Its files are read again as they
// change, so certificates, tokens and rules rotate without a restart.
package access

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"strings"
	"time"

	"go.uber.org/zap"
)

// Config names the files. Each is optional.
type Config struct {
	CertFile, KeyFile string
	// ClientCAFile has the authorities whose client certificates are accepted.
	ClientCAFile string
	TokensFile   string
	RulesFile    string
	Logger       *zap.Logger
}

// Guard applies a Config. Its zero value lets anyone do anything, in plain text.
type Guard struct {
	certificate *reloading[*tls.Certificate]
	clientCAs   *reloading[*x509.CertPool]
	tokens      *reloading[tokens]
	rules       *reloading[rules]
}

// New reads the files. A mistake in any is an error that names the place.
func New(config Config) (*Guard, error) {
	switch {
	case (config.CertFile == "") != (config.KeyFile == ""):
		return nil, errors.New("--tls-cert and --tls-key go together")
	case config.ClientCAFile != "" && config.CertFile == "":
		return nil, errors.New("--client-ca needs --tls-cert and --tls-key")
	case config.RulesFile != "" && config.ClientCAFile == "" && config.TokensFile == "":
		return nil, errors.New("--rules needs --tokens or --client-ca, to tell who is calling")
	}
	var g Guard
	var errs [4]error
	log := cmp.Or(config.Logger, zap.NewNop())
	g.certificate, errs[0] = load(log, parseKeyPair, config.CertFile, config.KeyFile)
	g.clientCAs, errs[1] = load(log, parseAuthorities, config.ClientCAFile)
	g.tokens, errs[2] = load(log, parseTokens, config.TokensFile)
	g.rules, errs[3] = load(log, parseRules, config.RulesFile)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	g.warnOfIdleRules()
	return &g, nil
}

// warnOfIdleRules finds misspelt identities, where the tokens are all that there are. It refuses
// nothing, as a token may be removed before its rules are.
func (g *Guard) warnOfIdleRules() {
	if g.rules == nil || g.clientCAs != nil {
		return
	}
	known := map[string]bool{everyIdentity: true}
	for _, b := range g.tokens.get() {
		known[b.identity] = true
	}
	for to := range g.rules.get() {
		if !known[to.identity] {
			known[to.identity] = true
			g.rules.log.Warn("a rule is for an identity that has no token", zap.String("identity", to.identity))
		}
	}
}

const rereadAfter = 400 * time.Millisecond

// Follow reads the files as they change, until ctx ends. No other method reads them. It calls
// changed whenever a caller may have lost a right.
func (g *Guard) Follow(ctx context.Context, changed func()) {
	if g.certificate == nil && !g.Authenticates() {
		return
	}
	for before := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rereadAfter):
		}
		newRules, newTokens, now := g.rules.refresh(), g.tokens.refresh(), time.Now()
		if newRules || newTokens {
			g.warnOfIdleRules()
		}
		if newRules || newTokens || (g.tokens != nil && g.tokens.get().anyExpired(before, now)) {
			changed()
		}
		before = now
		g.certificate.refresh()
		g.clientCAs.refresh()
	}
}

// Authenticates reports whether callers must say who they are.
func (g *Guard) Authenticates() bool { return g.tokens != nil || g.clientCAs != nil }

// Authenticate identifies a caller by its bearer token or, if it has none, by its certificate.
// connection may be nil. The error is safe to show to the caller. With ErrExpired there is a
// Caller too, which may do nothing.
func (g *Guard) Authenticate(connection *tls.ConnectionState, token string) (*Caller, error) {
	switch {
	case !g.Authenticates():
		return anyone, nil
	case token != "" && g.tokens != nil:
		key := keyOf(token)
		identity, err := g.tokens.get().identify(key, time.Now())
		return &Caller{identity: identity, rules: g.rules, tokens: g.tokens, key: key}, err
	case connection != nil && len(connection.VerifiedChains) > 0:
		identity, err := identityOf(connection.VerifiedChains[0][0])
		return &Caller{identity: identity, rules: g.rules}, err
	case g.tokens == nil:
		return nil, errors.New("a client certificate from a trusted authority is required")
	case g.clientCAs == nil:
		return nil, errors.New("a bearer token is required")
	default:
		return nil, errors.New("a bearer token or a client certificate is required")
	}
}

// BearerToken returns the token in an Authorization header, or "".
func BearerToken(authorization string) string {
	if scheme, token, _ := strings.Cut(strings.TrimSpace(authorization), " "); strings.EqualFold(scheme, "bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// Caller is someone whose credentials have been accepted.
type Caller struct {
	identity string
	rules    *reloading[rules]
	// tokens is nil unless the caller came with one.
	tokens *reloading[tokens]
	key    tokenKey
}

var anyone = &Caller{}

// Identity is empty where the broker does not authenticate.
func (c *Caller) Identity() string { return c.identity }

// Lapsed says why the caller's token no longer stands for its identity, or nil.
func (c *Caller) Lapsed() error {
	if c.tokens == nil {
		return nil
	}
	identity, err := c.tokens.get().identify(c.key, time.Now())
	if err == nil && identity != c.identity {
		return errors.New("the bearer token has passed to another identity")
	}
	return err
}

// May reports whether the present tokens and rules allow an action on a name.
func (c *Caller) May(action Action, name string) bool {
	return c.may(action, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// MayRead is May for Read.
func (c *Caller) MayRead(name string) bool { return c.May(Read, name) }

// Sight is equal for two callers only if the same rules apply to the same identity and token.
func (c *Caller) Sight() any {
	type sight struct {
		Caller
		present *rules
	}
	if c.rules == nil {
		return sight{Caller: *c}
	}
	return sight{*c, c.rules.value.Load()}
}

// MaySome reports whether the action is allowed on any name that starts with start.
func (c *Caller) MaySome(action Action, start string) bool {
	return c.may(action, func(prefix string) bool { return strings.HasPrefix(start, prefix) || strings.HasPrefix(prefix, start) })
}

func (c *Caller) may(action Action, covers func(prefix string) bool) bool {
	return c.Lapsed() == nil && (c.rules == nil || c.rules.get().allow(c.identity, action, covers))
}

type callerKey struct{}

// WithCaller attaches a caller to a call's context.
func WithCaller(ctx context.Context, caller *Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerOf returns the attached caller. A broker that does not authenticate attaches none.
func CallerOf(ctx context.Context) *Caller {
	if caller, ok := ctx.Value(callerKey{}).(*Caller); ok {
		return caller
	}
	return anyone
}
