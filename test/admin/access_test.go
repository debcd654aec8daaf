package admin

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

const (
	readerToken  = "reader-SECRET-0123456789"
	monitorToken = "monitor-SECRET-0123456789"
	workerToken  = "worker-SECRET-0123456789"
	expiredToken = "expired-SECRET-0123456789"
	wrongToken   = "wrong-SECRET-0123456789"
)

// guardFlags let reader read team/, monitor monitor, and worker do everything else.
func guardFlags(t *testing.T) []string {
	return []string{
		"--tokens", harness.TempFile(t, fmt.Sprintf("reader %s\nmonitor %s\nworker %s\nroot %s 2020-01-01T00:00:00Z\n",
			readerToken, monitorToken, workerToken, expiredToken)),
		"--rules", harness.TempFile(t, `
- {identity: reader, allow: [read], prefix: team/}
- {identity: monitor, allow: [monitor]}
- {identity: worker, allow: [acquire, revoke], prefix: ""}
- {identity: root, allow: [read, monitor], prefix: ""}
`),
	}
}

// guardedRoutes says whom each route is for.
var guardedRoutes = map[string]string{
	"/":                                 "reader",
	"/status.js":                        "reader",
	"/status.css":                       "reader",
	"/api/overview":                     "reader",
	"/api/lock?name=team/a":             "reader",
	"/metrics":                          "monitor",
	"/debug/pprof/":                     "monitor",
	"/debug/pprof/goroutine":            "monitor",
	"/debug/pprof/cmdline":              "monitor",
	"/debug/pprof/symbol":               "monitor",
	"/debug/pprof/profile?seconds=1":    "monitor",
	"/debug/pprof/trace?seconds=0.0001": "monitor",
}

func TestEveryRouteRefusesBadCredentials(t *testing.T) {
	t.Parallel()
	authority := harness.NewAuthority(t)
	own := authority.Issue("broker")
	b := launch(t, "serve", append(guardFlags(t), "--zookeeper", harness.SharedZooKeeper(t).Addr(), "--root", harness.UniqueRoot(t),
		"--tls-cert", own.CertFile, "--tls-key", own.KeyFile, "--client-ca", authority.CertFile, "--pprof", "--log-level", "debug")...)

	type getter func(path string) (reply, error)
	with := func(certificate tls.Certificate, prepare ...func(*http.Request)) getter {
		client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{
			RootCAs:              authority.Pool(),
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil },
		}}}
		return func(path string) (reply, error) {
			return fetch(client, http.MethodGet, "https://"+b.admin+path, prepare...)
		}
	}
	none := with(tls.Certificate{})
	token := func(secret string) getter { return with(tls.Certificate{}, bearer(secret)) }
	password := func(secret string) getter {
		return with(tls.Certificate{}, func(r *http.Request) { r.SetBasicAuth("root", secret) })
	}
	harness.Eventually(t, "/readyz to answer without credentials", func() bool {
		r, err := none("/readyz")
		return err == nil && r.status == http.StatusOK
	})
	live, err := none("/livez")
	must(t, err)
	harness.Equal(t, "the status of /livez", live.status, http.StatusOK)

	const unknown, noHandshake = "", "no handshake"
	for name, c := range map[string]struct {
		get      getter
		identity string
	}{
		"nothing":               {none, unknown},
		"an empty password":     {password(""), unknown},
		"a wrong token":         {token(wrongToken), unknown},
		"a wrong password":      {password(wrongToken), unknown},
		"an expired token":      {token(expiredToken), unknown},
		"an expired password":   {password(expiredToken), unknown},
		"a foreign certificate": {with(harness.NewAuthority(t).Issue("root").TLS), noHandshake},
		"an expired certificate": {
			with(authority.IssueUntil("root", time.Now().Add(-time.Hour)).TLS), noHandshake,
		},
		"worker's token":        {token(workerToken), "worker"},
		"worker's password":     {password(workerToken), "worker"},
		"worker's certificate":  {with(authority.Issue("worker").TLS), "worker"},
		"reader's token":        {token(readerToken), "reader"},
		"reader's password":     {password(readerToken + "\n"), "reader"},
		"reader's certificate":  {with(authority.Issue("reader").TLS), "reader"},
		"monitor's token":       {token(monitorToken), "monitor"},
		"monitor's certificate": {with(authority.Issue("monitor").TLS), "monitor"},
	} {
		for path, allowed := range guardedRoutes {
			want := map[string]int{unknown: http.StatusUnauthorized, noHandshake: 0, allowed: http.StatusOK}
			status, listed := want[c.identity]
			if !listed {
				status = http.StatusForbidden
			}
			r, err := c.get(path)
			if r.status != status {
				t.Errorf("%s with %s: status %d and error %v, want %d", path, name, r.status, err, status)
			}
			if strings.Contains(r.body, "SECRET") {
				t.Errorf("%s with %s shows a secret", path, name)
			}
			quiet := strings.HasPrefix(path, "/api/")
			if asks := strings.HasPrefix(r.header.Get("WWW-Authenticate"), "Basic "); status == http.StatusUnauthorized && asks == quiet {
				t.Errorf("%s with %s: that a browser would ask for a password is %t", path, name, asks)
			}
		}
	}

	plain, _ := fetch(http.DefaultClient, http.MethodGet, b.url+"/metrics", bearer(monitorToken))
	if plain.status == http.StatusOK {
		t.Error("a broker with a certificate answered in plain text")
	}
	_, err = b.Terminate()
	must(t, err)
	log := b.Stdout() + b.Stderr()
	harness.Equal(t, "the logging of refusals", strings.Contains(log, "caller refused") && strings.Contains(log, "call denied"), true)
	for _, secret := range []string{"SECRET", base64.StdEncoding.EncodeToString([]byte("root:" + wrongToken))} {
		harness.Equal(t, secret+" in the log", strings.Contains(log, secret), false)
	}
}

func TestOpenLocalListener(t *testing.T) {
	t.Parallel()
	b := startDev(t)
	for host, want := range map[string]int{
		b.admin: http.StatusOK, "LocalHost:1": http.StatusOK, "localhost": http.StatusOK, "[::1]:80": http.StatusOK,
		"rebound.example": http.StatusMisdirectedRequest, "localhost.example:80": http.StatusMisdirectedRequest,
		"127.0.0.1.example": http.StatusMisdirectedRequest,
	} {
		for path := range guardedRoutes {
			if !strings.HasPrefix(path, "/debug/") {
				harness.Equal(t, "the status of "+host+path, b.get(path, func(r *http.Request) { r.Host = host }).status, want)
			}
		}
	}
	for path, want := range map[string]int{
		"/debug/pprof/": http.StatusNotFound, "/page/index.html": http.StatusNotFound, "/api/lock": http.StatusBadRequest,
		"/api/lock?name=%ff": http.StatusBadRequest, "/api/overview?search=%ff&page=-1&sort=%00": http.StatusOK,
		"/api/overview?search=" + strings.Repeat("a+", 3000): http.StatusBadRequest,
	} {
		harness.Equal(t, "the status of "+path, b.get(path).status, want)
	}
	posted, err := fetch(http.DefaultClient, http.MethodPost, b.url+"/")
	must(t, err)
	harness.Equal(t, "the status of a POST", posted.status, http.StatusMethodNotAllowed)
}

func TestUnixSocket(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("", "admin") // a test's own directory may be too long for a socket
	must(t, err)
	defer os.RemoveAll(dir)
	socket := filepath.Join(dir, "admin.sock")
	b := harness.StartDev(t, "--admin-listen", "unix://"+socket)
	harness.Equal(t, "the address", adminLine.FindStringSubmatch(b.Stdout())[1], "unix://"+socket)
	client := &http.Client{Transport: &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) },
	}}
	r, err := fetch(client, http.MethodGet, "http://broker/metrics")
	must(t, err)
	harness.Equal(t, "the status", r.status, http.StatusOK)
}

func TestBadSettingsStopTheStart(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ args, want string }{
		{"dev --admin-listen 0.0.0.0:0", "--admin-listen: 0.0.0.0:0 is not a local address"},
		{"serve --zookeeper " + harness.FreeAddr() + " --admin-listen :0", "--insecure"},
		{"dev --admin-listen 9090", "--admin-listen: address \"9090\": the port is missing"},
		{"dev --pprof", "--pprof needs --admin-listen"},
	} {
		p := harness.StartProcess(t, harness.Command{Path: harness.Binary(t), Args: strings.Fields(c.args + " --listen 127.0.0.1:0")})
		code, err := p.Wait()
		must(t, err)
		if code != 64 || !strings.Contains(p.Stderr(), c.want) {
			t.Errorf("%s: exit code %d and %q, want 64 and %q", c.args, code, p.Stderr(), c.want)
		}
	}
}
