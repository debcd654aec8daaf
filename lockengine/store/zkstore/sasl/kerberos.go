package sasl

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"
)

const (
	// hostMark stands for a server's host name in a principal, as in Hadoop's settings.
	hostMark = "_HOST"
	// renewalCheck bounds the time between two looks at the tickets, as timers do not count a suspend.
	renewalCheck = time.Minute
	// noSecurityLayer is the client's choice among what the server offers, by RFC 4752.
	noSecurityLayer = "\x01\x00\x00\x00"
)

// KerberosConfig names files, which are read anew for each ticket.
type KerberosConfig struct {
	Keytab, Krb5Conf string
	// Principal may be empty if the keytab has only one.
	Principal string
	// Server is SERVICE[/HOST][@REALM]. Without a HOST, or with _HOST, each server's own is used.
	Server string
}

// Kerberos is the mechanism GSSAPI.
type Kerberos struct {
	config   KerberosConfig
	fetching singleflight.Group
	// tickets has a *ticket for each server's principal.
	tickets sync.Map
	// worked gets a signal after a ticket has been fetched.
	worked chan struct{}
}

// NewKerberos checks the files. It does not ask the KDC.
func NewKerberos(config KerberosConfig) (*Kerberos, error) {
	_, err := config.load()
	return &Kerberos{config: config, worked: make(chan struct{}, 1)}, err
}

func (k *Kerberos) principalOf(host string) string {
	name, realm, hasRealm := strings.Cut(k.config.Server, "@")
	if !strings.Contains(name, "/") {
		name += "/" + hostMark
	}
	if name = strings.ReplaceAll(name, hostMark, strings.ToLower(strings.TrimSuffix(host, "."))); hasRealm {
		return name + "@" + realm
	}
	return name
}

// Prepare implements Mechanism.
func (k *Kerberos) Prepare(ctx context.Context, host string) (Login, error) {
	server := k.principalOf(host)
	t, err := k.ticket(ctx, server, func(t *ticket) time.Time { return t.ends })
	if err != nil {
		return nil, err
	}
	return func(exchange func([]byte) ([]byte, error)) error {
		err := t.login(exchange)
		if isRefusal(err) {
			k.tickets.CompareAndDelete(server, t) // the server may have a new key
			return fmt.Errorf("SASL with Kerberos: %w: check that it has Kerberos, that %s is its principal "+
				"(--zookeeper-server-principal), and that the clocks agree", err, server)
		}
		return err
	}, nil
}

// ticket fetches a new one if the time that due gives for the last has come.
func (k *Kerberos) ticket(ctx context.Context, server string, due func(*ticket) time.Time) (*ticket, error) {
	kept, _ := k.tickets.Load(server)
	if t, ok := kept.(*ticket); ok && time.Now().Before(due(t)) {
		return t, nil
	}
	select {
	case fetched := <-k.fetching.DoChan(server, func() (any, error) {
		t, err := k.config.fetch(server)
		if err == nil {
			k.tickets.Store(server, t)
			select {
			case k.worked <- struct{}{}:
			default:
			}
		}
		return t, err
	}):
		t, _ := fetched.Val.(*ticket)
		return t, fetched.Err
	case <-ctx.Done():
		return nil, fmt.Errorf("no Kerberos ticket for %s: the KDC has not answered", server)
	}
}

// Renew keeps a ticket for each host, and replaces it halfway through its life, until ctx ends. So a
// change of server waits for no KDC, and works while the KDC is down.
func (k *Kerberos) Renew(ctx context.Context, hosts []string, log *zap.Logger) {
	select {
	case <-k.worked: // until then, each login says what is wrong
	case <-ctx.Done():
	}
	halfway := func(t *ticket) time.Time { return t.fetched.Add(t.ends.Sub(t.fetched) / 2) }
	for retry := time.Second; ctx.Err() == nil; {
		pause, trouble := renewalCheck, error(nil)
		for _, host := range hosts {
			if t, err := k.ticket(ctx, k.principalOf(host), halfway); err != nil {
				trouble = err
			} else {
				pause = min(pause, time.Until(halfway(t)))
			}
		}
		if trouble == nil {
			retry = time.Second
		} else {
			log.Warn("cannot renew a Kerberos ticket", zap.Error(trouble))
			pause, retry = min(pause, retry), min(2*retry, renewalCheck)
		}
		select {
		case <-time.After(max(pause, time.Second)):
		case <-ctx.Done():
		}
	}
}

func (t *ticket) login(exchange func([]byte) ([]byte, error)) error {
	request, err := spnego.NewKRB5TokenAPREQ(t.client, t.Ticket, t.key, []int{gssapi.ContextFlagInteg}, nil)
	if err != nil {
		return err
	}
	token, err := request.Marshal()
	if err != nil {
		return err
	}
	if token, err = step(exchange, token); err != nil {
		return err
	}
	var offer gssapi.WrapToken
	if err := offer.Unmarshal(token, true); err != nil {
		return fmt.Errorf("SASL with Kerberos: the server's answer cannot be read: %w", err)
	}
	if genuine, _ := offer.Verify(t.key, keyusage.GSSAPI_ACCEPTOR_SEAL); !genuine {
		return errors.New("SASL with Kerberos: the server accepted the ticket without knowing its key, so it is not the one that was meant")
	}
	choice, err := gssapi.NewInitiatorWrapToken([]byte(noSecurityLayer), t.key)
	if err != nil {
		return err
	}
	if token, err = choice.Marshal(); err == nil {
		_, err = exchange(token)
	}
	return err
}
