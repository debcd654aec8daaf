//go:build packages

package deploy

import (
	"net/http"
	"testing"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/test/harness"
)

func TestChartAndUnitLogInWithDigestMD5(t *testing.T) {
	t.Parallel()
	const login = "lockbroker:password"
	logsIn(t, harness.DigestMD5ServerFlags(t, login), map[string]string{"sasl": login}, "SASL_FILE", "zookeeper.saslSecret=login")
}

func TestChartAndUnitLogInWithKerberos(t *testing.T) {
	t.Parallel()
	kdc := harness.StartKDC(t, 0)
	files := map[string]string{"keytab": contents(t, kdc.Add("lockbroker")), "krb5.conf": contents(t, kdc.Krb5Conf)}
	logsIn(t, kdc.ServerFlags(), files, "KEYTAB",
		"zookeeper.kerberosSecret=login,zookeeper.principal=lockbroker,zookeeper.serverPrincipal=zookeeper/127.0.0.1")
}

// logsIn gives the files to the chart as the Secret "login", and to the unit in /etc/lockbroker.
func logsIn(t *testing.T, serverFlags []string, files map[string]string, setting, values string) {
	zookeeper := harness.StartZooKeeper(t, harness.ZooKeeperOptions{JVMFlags: serverFlags}).Addr()
	r := install(t, "insecure", "--set="+values)
	r.secrets["login"] = files
	p := r.startPod(zookeeper)
	harness.EventuallyEqual(t, "the readiness probe", http.StatusOK, func() int { return p.probe(p.Readiness) })

	s := newHost(t, zookeeper)
	etc := s.mount("/etc/lockbroker")
	for name, text := range files {
		write(t, etc, name, text)
	}
	line := find(t, read(t, "deploy/systemd/lockbroker.env"), `(?m)^#(LOCKBROKER_ZOOKEEPER_`+setting+`=.*)`)
	must(t, s.startUnit(shippedSettings, line, "KRB5_CONFIG=/etc/lockbroker/krb5.conf").AwaitStdout("listening on"))
	must(t, hold(t, connect(t, lockbroker.Options{Address: s.local("unix:///run/lockbroker/lockbroker.sock")})).Release())
}
