// Package httpapi tests JSON over HTTP against real brokers.
package httpapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/lockbroker/lockbroker/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

var must = harness.Must

const (
	acquire = "/v1/leases"
	renew   = "/v1/leases:renew"
	release = "/v1/leases:release"
	inspect = "/v1/locks:inspect"
	list    = "/v1/locks:list"
	check   = "/v1/locks:check"
	revoke  = "/v1/locks:revoke"

	tryJob  = `{"name": "job", "ttl": "10m", "wait": "0s"}`
	waitJob = `{"name": "job", "ttl": "10m"}`
)

type client struct {
	harness.JSONAPI
	t *testing.T
}

func startDev(t *testing.T, flags ...string) (*harness.Broker, client) {
	t.Helper()
	b := harness.StartDev(t, append(flags, "--http-listen", "127.0.0.1:0")...)
	return b, client{harness.JSONAPI{URL: "http://" + b.HTTPAddr()}, t}
}

func (c client) with(header, value string) client {
	c.Header = http.Header{header: {value}}
	return c
}

// gets expects an outcome such as "200" or "409 REASON_BUSY", and a body that has each of the parts.
func (c client) gets(outcome, path, body string, parts ...string) harness.JSONReply {
	c.t.Helper()
	reply, err := c.Post(c.t.Context(), path, body)
	must(c.t, err)
	if reply.Outcome() != outcome || reply.Header.Get("Content-Type") != "application/json" {
		c.t.Fatalf("%s %.100s gave %d %s, want %s", path, body, reply.Status, reply.Body, outcome)
	}
	for _, part := range parts {
		if !strings.Contains(reply.Body, part) {
			c.t.Errorf("%s %.100s gave %s, which lacks %s", path, body, reply.Body, part)
		}
	}
	return reply
}

// later makes a call that may wait. A failure of the transport has the status 0.
func (c client) later(body string) <-chan harness.JSONReply {
	answer := make(chan harness.JSONReply, 1)
	go func() {
		reply, _ := c.Post(c.t.Context(), acquire, body)
		answer <- reply
	}()
	return answer
}

func (c client) awaitWaiters(name string, count int) {
	c.t.Helper()
	harness.Eventually(c.t, fmt.Sprint(count, " waiters"), func() bool {
		return strings.Contains(c.gets("200", inspect, object("name", name)).Body, fmt.Sprintf(`"waiter_count":%d,`, count))
	})
}

func object(pairs ...any) string {
	fields := map[string]any{}
	for i := 0; i < len(pairs); i += 2 {
		fields[fmt.Sprint(pairs[i])] = pairs[i+1]
	}
	text, _ := json.Marshal(fields)
	return string(text)
}

func leaseOf(grant harness.JSONReply) string { return object("lease", grant.Lease) }
