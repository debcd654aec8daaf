package httpapi

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/lockbroker/lockbroker/test/harness"
)

func TestIdentitiesAndRules(t *testing.T) {
	t.Parallel()
	for _, http2 := range []bool{false, true} {
		t.Run(fmt.Sprint("http2=", http2), func(t *testing.T) {
			t.Parallel()
			const opsToken, blindToken, expiredToken = "secret-of-ops-0123456789", "secret-of-blind-0123456789", "secret-that-expired-0123456789"
			authority := harness.NewAuthority(t)
			certificate := authority.Issue("broker")
			tokens := harness.TempFile(t, "ops "+opsToken+"\nblind "+blindToken+"\nops "+expiredToken+" 2020-01-01T00:00:00Z")
			const opsRule = `- {identity: ops, allow: [acquire, read], prefix: job}`
			rules := harness.TempFile(t, opsRule+"\n- {identity: blind, allow: [acquire], prefix: job}")
			b := harness.StartBroker(t, "serve", "--zookeeper", harness.SharedZooKeeper(t).Addr(), "--root", harness.UniqueRoot(t),
				"--http-listen", "127.0.0.1:0", "--tls-cert", certificate.CertFile, "--tls-key", certificate.KeyFile,
				"--client-ca", authority.CertFile, "--tokens", tokens, "--rules", rules, "--log-level", "debug")
			presenting := func(certificates ...tls.Certificate) client {
				transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authority.Pool(), Certificates: certificates}, ForceAttemptHTTP2: http2}
				return client{harness.JSONAPI{URL: "https://" + b.HTTPAddr(), Client: &http.Client{Transport: transport}}, t}
			}
			anonymous := presenting()
			as := func(token string) client { return anonymous.with("Authorization", "Bearer "+token) }
			ops, blind := as(opsToken), as(blindToken)
			harness.Eventually(t, "the broker to serve", func() bool {
				reply, _ := ops.Post(t.Context(), inspect, `{"name": "job"}`)
				return reply.Status == http.StatusOK
			})

			for _, path := range []string{acquire, renew, release, inspect, list, check, revoke} {
				harness.Equal(t, "the challenge", anonymous.gets("401 REASON_UNAUTHENTICATED", path, "{}").Header.Get("WWW-Authenticate"), "Bearer")
				as("not-a-token-0123456789").gets("401 REASON_UNAUTHENTICATED", path, "{}")
			}
			grant := ops.gets("200", acquire, tryJob)
			ops.gets("403 REASON_DENIED", acquire, `{"name": "other", "ttl": "60s"}`)
			ops.gets("403 REASON_DENIED", revoke, `{"name": "job"}`)
			blind.gets("403 REASON_DENIED", inspect, `{"name": "job"}`)
			if busy := blind.gets("409 REASON_BUSY", acquire, tryJob); strings.Contains(busy.Body, "holders") {
				t.Errorf("a caller who may not read is shown %s", busy.Body)
			}
			blind.gets("400 REASON_INVALID_REQUEST", release, leaseOf(grant), "another identity")
			as(expiredToken).gets("401 REASON_UNAUTHENTICATED", acquire, tryJob)
			as(expiredToken).gets("200", renew, leaseOf(grant))

			ctx, hangUp := context.WithCancel(t.Context())
			go func() { _, _ = blind.Post(ctx, acquire, waitJob) }()
			ops.awaitWaiters("job", 1)
			hangUp()
			ops.awaitWaiters("job", 0)

			waiter := blind.later(waitJob)
			ops.awaitWaiters("job", 1)
			must(t, os.WriteFile(rules, []byte(opsRule), 0o600))
			harness.Equal(t, "the answer to a waiter that has lost its rule", (<-waiter).Outcome(), "403 REASON_DENIED")

			issued := authority.Issue("ops")
			pair, err := tls.LoadX509KeyPair(issued.CertFile, issued.KeyFile)
			must(t, err)
			presenting(pair).gets("200", release, leaseOf(grant), `"was_held":true`)
			if log := b.Stderr(); strings.Contains(log, opsToken) || strings.Contains(log, grant.Lease) || !strings.Contains(log, "AcquireLease") {
				t.Error("the debug log has a secret, or lacks the calls")
			}
		})
	}
}

func TestANonLocalListenerNeedsSecurity(t *testing.T) {
	t.Parallel()
	for _, command := range [][]string{{"dev"}, {"serve", "--zookeeper", harness.FreeAddr()}} {
		p := harness.StartProcess(t, harness.Command{Path: harness.Binary(t), Args: append(command, "--listen", "127.0.0.1:0", "--http-listen", ":0")})
		code, err := p.Wait()
		must(t, err)
		if code != 64 || !strings.Contains(p.Stderr(), "--http-listen") {
			t.Errorf("%s exits with %d", command[0], code)
		}
	}
}

func TestEachGuardAgainstWebPages(t *testing.T) {
	t.Parallel()
	_, c := startDev(t)
	c.with("Origin", "null").gets("403 REASON_DENIED", acquire, tryJob, "Origin")
	c.with("Origin", c.URL).gets("403 REASON_DENIED", acquire, tryJob, "Origin")
	c.with("Host", "localhost.example:5627").gets("403 REASON_DENIED", acquire, tryJob, "Host")
	c.with("Content-Type", "text/plain").gets("415 REASON_INVALID_REQUEST", acquire, tryJob, "application/json")
	c.with("Host", "LocalHost:5627").gets("200", acquire, tryJob)
}
