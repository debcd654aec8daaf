package admin

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"go.uber.org/zap"

	"github.com/lockbroker/lockbroker/server/access"
)

// gate stands before every route but the probes.
type gate struct {
	guard *access.Guard
	log   *zap.Logger
	// localHostsOnly stops DNS rebinding, by which a web page reaches a loopback port under the
	// page's own host name.
	localHostsOnly bool
}

// require lets through callers who may do the action on some name, and attaches them.
func (g gate) require(action access.Action, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if g.localHostsOnly && !cannotBeRebound(r.Host) {
			http.Error(w, "without authentication, the Host must be localhost or an IP address", http.StatusMisdirectedRequest)
			return
		}
		caller, err := g.guard.Authenticate(r.TLS, tokenOf(r))
		if err != nil {
			g.log.Warn("caller refused", zap.String("from", r.RemoteAddr), zap.Error(err))
			// An open page whose token has been withdrawn says so, and opens no dialog until it is asked to.
			if !strings.HasPrefix(r.URL.Path, apiPath) {
				w.Header().Add("WWW-Authenticate", `Basic realm="lockbroker: any user name, and a token as the password"`)
			}
			w.Header().Add("WWW-Authenticate", "Bearer")
			http.Error(w, err.Error(), http.StatusUnauthorized)
			return
		}
		if !caller.MaySome(action, "") {
			denial := fmt.Sprintf("no rule lets %q %s", caller.Identity(), action)
			g.log.Warn("call denied", zap.String("error", denial))
			http.Error(w, denial, http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r.WithContext(access.WithCaller(r.Context(), caller)))
	})
}

// tokenOf also takes the password of Basic authentication, which is all that a browser can send.
func tokenOf(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return strings.TrimSpace(password)
	}
	return access.BearerToken(r.Header.Get("Authorization"))
}

func cannotBeRebound(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	_, err := netip.ParseAddr(host)
	return err == nil || strings.EqualFold(host, "localhost")
}
