package admin

import (
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/test/browser"
	"github.com/lockbroker/lockbroker/test/harness"
)

func post(t *testing.T, b *broker, path, body string) harness.JSONReply {
	t.Helper()
	api := harness.JSONAPI{URL: "http://" + b.HTTPAddr(), Header: http.Header{"Traceparent": {"00-" + traceID + "-" + parentID + "-01"}}}
	reply, err := api.Post(t.Context(), path, body)
	must(t, err)
	harness.Equal(t, "the outcome of "+path, reply.Outcome(), "200")
	return reply
}

func TestCallsOverHTTPAreInTheirCallersTrace(t *testing.T) {
	c := startCollector(t, "")
	b := startDev(t, "--http-listen", "127.0.0.1:0")
	post(t, b, "/v1/leases:release", fmt.Sprintf(`{"lease": %q}`, post(t, b, "/v1/leases", `{"name": "job", "ttl": "10m"}`).Lease))
	_, spans := c.after(b)
	var got []string
	for _, s := range spans {
		got = append(got, s.GetName(), attribute(s.GetAttributes(), "lockbroker.outcome").GetStringValue(), hex.EncodeToString(s.GetTraceId()))
	}
	harness.Equal(t, "the spans", strings.Join(got, " "), "lockbroker.wait granted "+traceID+" lockbroker.hold released "+traceID)
}

func TestOnlyALapseOfALeaseIsALoss(t *testing.T) {
	t.Parallel()
	zookeeper, root := harness.SharedZooKeeper(t).Addr(), harness.UniqueRoot(t)
	a, b := startServe(t, zookeeper, root, "--http-listen", "127.0.0.1:0"), startServe(t, zookeeper, root, "--http-listen", "127.0.0.1:0")
	for _, terms := range []string{`"name": "job"`, `"names": ["a", "b"]`, `"name": "once", "min_hold": "500ms"`} {
		for _, releaser := range []*broker{a, b} {
			lease := fmt.Sprintf(`{"lease": %q}`, post(t, a, "/v1/leases", `{"ttl": "10m", `+terms+`}`).Lease)
			post(t, releaser, "/v1/leases:release", lease)
			post(t, releaser, "/v1/leases:release", lease)
		}
	}
	post(t, b, "/v1/leases", `{"name": "once", "ttl": "300ms", "owner": "forgetful"}`)
	b.shows(map[string]float64{`holds_total{outcome="lost"}`: 1, `losses_total{reason="lease_expired"}`: 1, `holds_total{outcome="released"}`: 3})
	a.shows(map[string]float64{`holds_total{outcome="lost"}`: 0, `waits_total{outcome="granted"}`: 6, `holds_total{outcome="released"}`: 3})
	harness.Eventually(t, "the loss in the log", func() bool { return strings.Contains(b.Stderr(), "forgetful") })
	harness.Equal(t, "the losses in the logs", strings.Count(a.Stderr()+b.Stderr(), "lock lost"), 1)
}

// The page's own server passes its requests on, so they are same-origin, as after DNS rebinding.
func TestAWebPageCannotTakeALock(t *testing.T) {
	t.Parallel()
	b := startDev(t, "--http-listen", "127.0.0.1:0")
	target := &url.URL{Scheme: "http", Host: b.HTTPAddr()}
	statuses := make(chan int, 8)
	routes := http.NewServeMux()
	routes.Handle("/v1/", &httputil.ReverseProxy{
		Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(target) },
		ModifyResponse: func(r *http.Response) error { statuses <- r.StatusCode; return nil },
	})
	routes.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!doctype html><meta name=referrer content=no-referrer><script>
			const body = '{"name": "job", "ttl": "60s", "wait": "0s"}'
			fetch("/v1/leases", {method: "POST", body, headers: {"Content-Type": "application/json"}})
			fetch("/v1/leases", {method: "POST", body: new Blob([body]), mode: "no-cors"})
			navigator.sendBeacon("/v1/leases", new Blob([body]))
		</script>`)
	})
	site := httptest.NewServer(routes)
	defer site.Close()
	browser.Open(t).Go(site.URL)
	for range 3 {
		select {
		case status := <-statuses:
			harness.Equal(t, "the status", status, http.StatusForbidden)
		case <-time.After(harness.Patience):
			t.Fatal("the page made no request")
		}
	}
}
