package httpapi

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

func TestTheManualsCommands(t *testing.T) {
	t.Parallel()
	b, _ := startDev(t)
	manual, err := os.ReadFile(filepath.Join(harness.RepoRoot(), "docs", "http.md"))
	must(t, err)
	script := strings.NewReplacer("localhost:5627", b.HTTPAddr(), "curl", harness.Program(t, "curl"), "jq", harness.Program(t, "jq")).
		Replace(string(regexp.MustCompile("(?s)```sh\n(.*?)```").FindSubmatch(manual)[1]))
	shell := harness.StartProcess(t, harness.Command{Path: "/bin/sh", Args: []string{"-ec", script}, Dir: t.TempDir()})
	code, err := shell.Wait()
	must(t, err)
	want := `^\d+\n\{"valid_for":"5\d[.\d]*s","fencing_token":"\d+"}\n\{"lock":.*"expires_in":"[.\d]+s".*\n\{"was_held":true}\n$`
	if code != 0 || !regexp.MustCompile(want).MatchString(shell.Stdout()) {
		t.Errorf("the exit code is %d, and the output:\n%s", code, shell.Stdout())
	}
}

func TestEveryCallWithAnyName(t *testing.T) {
	t.Parallel()
	var brokers [2]client
	root := harness.UniqueRoot(t)
	for i := range brokers {
		b := harness.StartServe(t, harness.SharedZooKeeper(t).Addr(), root, "--http-listen", "127.0.0.1:0")
		brokers[i] = client{harness.JSONAPI{URL: "http://" + b.HTTPAddr()}, t}
	}
	a, b := brokers[0], brokers[1]
	for _, name := range []string{"jobs/nightly", "/a//b/../c:renew?x=1&y=%2F#z +", "naïve 🔒\n\"\\\x00"} {
		try := object("name", name, "ttl", "600s", "wait", "0s", "owner", "first")
		grant := a.gets("200", acquire, try, `"valid_for":"5`)
		token := object("name", name, "fencing_token", grant.Token)
		b.gets("409 REASON_BUSY", acquire, try, `"owner":"first"`, `"expires_in":"`)
		b.gets("200", inspect, object("name", name), `"holder_count":1`, fmt.Sprintf(`"fencing_token":"%d"`, grant.Token))
		b.gets("200", list, object("prefix", name), `"owner":"first"`)
		b.gets("200", check, token, `{"current":true}`)
		harness.Equal(t, "the renewal's token", b.gets("200", renew, leaseOf(grant)).Token, grant.Token)

		b.gets("200", revoke, token, fmt.Sprintf(`["%d"]`, grant.Token))
		a.gets("200", check, token, `{"current":false}`)
		a.gets("410 REASON_REVOKED", renew, leaseOf(grant))
		a.gets("200", release, leaseOf(grant), `{"was_held":false}`)
		b.gets("410 REASON_LEASE_EXPIRED", renew, leaseOf(grant))
		a.gets("200", release, leaseOf(b.gets("200", acquire, try)), `{"was_held":true}`)
	}
	a.gets("200", list, "", `{"locks":[],`)
}

func TestInputAsPeopleTypeIt(t *testing.T) {
	t.Parallel()
	_, c := startDev(t)
	for i, fields := range []string{
		`"ttl": "2m", "mode": "shared", "wait": 0`,
		`"ttl": " 120000MS ", "mode": "Shared", "wait": "0"`,
		`"ttl": "1m60s", "mode": "MODE_SHARED", "minHold": "1s", "campaign": null`,
	} {
		c.gets("200", acquire, fmt.Sprintf("\uFEFF{\r\n\"name\": \"%d\", %s}\r\n", i, fields), `"valid_for":"11`)
		c.gets("200", inspect, object("name", fmt.Sprint(i)), "MODE_SHARED")
	}
	for _, contentType := range []string{"application/x-www-form-urlencoded", "Application/JSON; charset=utf-8"} {
		c.with("Content-Type", contentType).gets("200", list, "{}")
	}
}

func TestBadInputIsExplainedAndChangesNothing(t *testing.T) {
	t.Parallel()
	_, c := startDev(t)
	grant := c.gets("200", acquire, tryJob)
	for _, bad := range [][3]string{
		{acquire, `name=a&ttl=60`, "must be one JSON object"},
		{acquire, `'{name:a}'`, "must be one JSON object"},
		{acquire, `{"name": "a", "ttl": "60s"`, "unexpected end"},
		{acquire, `{"name": "a", "ttl": "60s"} {}`, "after top-level value"},
		{acquire, `["a"]`, "must be one JSON object"},
		{acquire, `null`, "must be one JSON object"},
		{acquire, strings.Repeat("[", 60_000), "must be one JSON object"},
		{acquire, ``, "ttl: is required"},
		{acquire, `{"ttl": "60s"}`, "name:"},
		{acquire, `{"name": "a", "ttl": 60}`, "ttl: must be a duration with its unit"},
		{acquire, `{"name": "a", "ttl": "60"}`, "ttl: must be a duration with its unit"},
		{acquire, `{"name": "a", "ttl": "1m", "wait": "-1m"}`, "wait: must be"},
		{acquire, `{"name": "a", "ttl": "60s", "timeout": "1s"}`, `\"timeout\" is not a field of this call, which has name, names, ttl, wait`},
		{acquire, `{"name": "a", "ttl": "1m", "name": "b"}`, "name: is given twice"},
		{acquire, `{"name": 7, "ttl": "60s"}`, "name: must be a string"},
		{acquire, "{\"name\": \"\xff\", \"ttl\": \"60s\"}", "name: must be a string, in UTF-8"},
		{acquire, `{"names": "a,b", "ttl": "60s"}`, "names: must be a list"},
		{acquire, `{"name": "a", "ttl": "60s", "mode": "read"}`, "MODE_SHARED"},
		{acquire, `{"name": "a", "ttl": "60s", "permits": -1}`, "permits: must be a whole number"},
		{acquire, `{"name": "a", "ttl": "60s", "campaign": {"valeu": ""}}`, "campaign: must be an object with value"},
		{acquire, `{"name": "a", "ttl": "60s", "first_attempt": "yes"}`, "true or false"},
		{acquire + "?wait=0s", waitJob, "the URL takes no parameters"},
		{release, `{}`, "lease: is required"},
		{release, grant.Lease, "must be one JSON object"},
		{release, object("lease", []string{grant.Lease}), "lease: must be a string"},
		{release, object("lease", grant.Lease, "name", "job"), "is not a field"},
		{revoke, `{"name": "job", "token": "1"}`, "is not a field"},
		{revoke, `{"name": "job", "fencing_token": ""}`, "fencing_token: must be a whole number"},
	} {
		if reply := c.gets("400 REASON_INVALID_REQUEST", bad[0], bad[1], bad[2]); strings.Contains(reply.Body, grant.Lease[:16]) {
			t.Errorf("an error shows the lease: %s", reply.Body)
		}
	}
	c.gets("413 REASON_LIMIT_EXCEEDED", release, leaseOf(grant)+strings.Repeat(" ", 64<<10), "--max-message-bytes")
	c.gets("429 REASON_LIMIT_EXCEEDED", acquire, `{"name": "a", "ttl": "9999h"}`, "--max-ttl")
	c.gets("400 REASON_KIND_MISMATCH", acquire, `{"name": "job", "ttl": "60s", "permits": 2}`)
	c.gets("404 REASON_INVALID_REQUEST", "/v1/leases/release", leaseOf(grant), release)
	response, err := http.Get(c.URL + list + "?prefix=a")
	must(t, err)
	defer response.Body.Close()
	harness.Equal(t, "the answer to a GET", fmt.Sprint(response.StatusCode, response.Header["Allow"]), "405 [POST]")

	harness.Equal(t, "the number of locks", strings.Count(c.gets("200", list, "").Body, "holder_count"), 1)
	c.gets("200", release, leaseOf(grant), `"was_held":true`)
}

func TestAClientThatHangsUpLeavesTheQueue(t *testing.T) {
	t.Parallel()
	_, c := startDev(t)
	grant := c.gets("200", acquire, tryJob)
	for _, body := range []string{waitJob, object("name", "job", "ttl", "10m", "lease_id", rand.Text())} {
		ctx, hangUp := context.WithCancel(t.Context())
		go func() { _, _ = c.Post(ctx, acquire, body) }()
		c.awaitWaiters("job", 1)
		hangUp()
		c.awaitWaiters("job", 0)
	}
	c.gets("200", release, leaseOf(grant))
	c.gets("200", acquire, tryJob)
}

func TestAWaitOutlastsTheTimeThatARequestHasToArrive(t *testing.T) {
	t.Parallel()
	b, c := startDev(t)
	grant := c.gets("200", acquire, tryJob)
	waiter := c.later(`{"name": "job", "ttl": "2s"}`)
	c.awaitWaiters("job", 1)
	slow, err := net.Dial("tcp", b.HTTPAddr())
	must(t, err)
	defer slow.Close()
	fmt.Fprint(slow, "POST /v1/leases HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n{")
	must(t, slow.SetDeadline(time.Now().Add(harness.Patience)))
	answer := make([]byte, len("HTTP/1.1 400"))
	_, err = slow.Read(answer)
	must(t, err)
	harness.Equal(t, "the answer to half a request", string(answer), "HTTP/1.1 400")
	c.gets("200", release, leaseOf(grant))
	harness.Equal(t, "the waiter's answer", (<-waiter).Outcome(), "200")
}

func TestLimitsAndDraining(t *testing.T) {
	t.Parallel()
	b, c := startDev(t, "--max-streams", "1")
	grant := c.gets("200", acquire, tryJob)
	waiter := c.later(waitJob)
	c.awaitWaiters("job", 1)
	c.gets("429 REASON_LIMIT_EXCEEDED", acquire, tryJob, "--max-streams")
	c.gets("200", renew, leaseOf(grant))

	code, err := b.Terminate()
	must(t, err)
	harness.Equal(t, "the exit code", code, 0)
	harness.Equal(t, "the waiter's answer", (<-waiter).Outcome(), "503 REASON_BROKER_STOPPING")
}

func TestWithoutZooKeeper(t *testing.T) {
	t.Parallel()
	b := harness.StartBroker(t, "serve", "--zookeeper", harness.FreeAddr(), "--http-listen", "127.0.0.1:0")
	client{harness.JSONAPI{URL: "http://" + b.HTTPAddr()}, t}.gets("503 REASON_NO_ZOOKEEPER", acquire, tryJob)
}
