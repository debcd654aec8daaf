package zkstore

import (
	"crypto/tls"
	"crypto/x509"
	"strings"
	"testing"

	"github.com/lockbroker/lockbroker/lockengine/store/storetest"
	"github.com/lockbroker/lockbroker/test/harness"
)

func TestMutualTLS(t *testing.T) {
	t.Parallel()
	authority := harness.NewAuthority(t)
	_, secure := harness.StartTLSZooKeeper(t, authority)
	config := &tls.Config{Certificates: []tls.Certificate{authority.Issue("client").TLS}, RootCAs: authority.Pool()}
	storetest.Connect(t, newStore(t, Config{TLS: config}, secure)).Commit(storetest.Create("/a"))

	distrustful := storetest.Dial(t, newStore(t, Config{TLS: &tls.Config{RootCAs: x509.NewCertPool()}}, secure))
	distrustful.Expect(storetest.Disconnected)
	if cause := distrustful.Cause().Error(); !strings.Contains(cause, "unknown authority") {
		t.Errorf("the cause is %q", cause)
	}
}
