package ensembles

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

const (
	password = `s3cret:"é\0123456789`
	login    = "broker:" + password
	other    = "other:another-password"
)

func withPassword(t *testing.T, login string) []string {
	return []string{"--log-level", "debug", "--zookeeper-sasl-file", harness.TempFile(t, login+"\r\n")}
}

func TestServerThatRequiresSASL(t *testing.T) {
	t.Parallel()
	zookeeper := harness.StartZooKeeper(t, harness.ZooKeeperOptions{JVMFlags: harness.DigestMD5ServerFlags(t, login, other)})
	link, flags := harness.StartProxy(t, zookeeper.Addr()), withPassword(t, login)
	doctor(t, 0, link.Addr(), flags...).says("ok ACL sasl:broker:cdrwa").hides("0123456789")
	broker := harness.StartServe(t, link.Addr(), root, flags...)
	client := connect(t, broker)
	held := holdMany(t, client, "held", 1)

	// The file is read for each connection, and a failed login costs the session nothing.
	must(t, os.WriteFile(flags[3], []byte("broker:wrong"), 0o600))
	link.Reset()
	harness.Eventually(t, "a failed login", func() bool { return strings.Contains(zookeeper.Nodes[0].Stderr(), "failed to SASL authenticate") })
	must(t, os.WriteFile(flags[3], []byte(login), 0o600))
	must(t, broker.AwaitServing())
	stillHeld(t, client, held...)
	output{t, broker.Logs()}.hides("0123456789")

	missing := refused(t, "the server requires authentication", zookeeper.Addr())
	harness.Equal(t, "the lines after the first", strings.Count(missing.Stderr(), "\n")-1, 1)
	output{t, refused(t, "check --zookeeper-sasl-file", zookeeper.Addr(), withPassword(t, "broker:wrong-0123456789")...).Logs()}.hides("0123456789")
	refused(t, "the znode's ACL does not allow it", zookeeper.Addr(), withPassword(t, other)...)
}

func TestSASLTowardsAServerWithout(t *testing.T) {
	t.Parallel()
	refused(t, "the server has no SASL set up", harness.SharedZooKeeper(t).Addr(), withPassword(t, login)...)
}

func TestBadCredentialFlagsStopTheStart(t *testing.T) {
	t.Parallel()
	empty := harness.TempFile(t, "")
	// A keytab's header, and the start of an entry that is longer than the file.
	cutShort := harness.TempFile(t, "\x05\x02\x00\x00\x01\x00key-0123456789")
	for want, flags := range map[string][]string{
		"one line of USER:PASSWORD": {"--zookeeper-sasl-file", harness.TempFile(t, "0123456789")},
		"no such file":              {"--zookeeper-sasl-file", "broker:0123456789"},
		"not both":                  {"--zookeeper-sasl-file", empty, "--zookeeper-keytab", empty},
		"need --zookeeper-keytab":   {"--zookeeper-principal", "broker"},
		"--zookeeper-krb5-conf":     {"--zookeeper-keytab", empty, "--zookeeper-krb5-conf", empty + "-missing"},
		"is not a keytab":           {"--zookeeper-keytab", cutShort, "--zookeeper-krb5-conf", empty},
	} {
		run(t, 64, append([]string{"serve", "--zookeeper", harness.FreeAddr()}, flags...)...).says(want).hides("0123456789")
	}
}

func TestSASLEnsembleWithDigestMD5(t *testing.T) {
	slow(t)
	for _, version := range []string{"3.6.4", "3.9.6"} {
		t.Run(version, func(t *testing.T) {
			ensemble := harness.StartZooKeeper(t, harness.ZooKeeperOptions{Version: version, Nodes: 3, JVMFlags: harness.DigestMD5ServerFlags(t, login)})
			startSite(t, ensemble.Addr(), withPassword(t, login)...).rideOut(ensemble)
		})
	}
}

func withKeytab(kdc *harness.KDC, keytab string, more ...string) []string {
	return append([]string{"--zookeeper-keytab", keytab, "--zookeeper-krb5-conf", kdc.Krb5Conf}, more...)
}

func TestSASLEnsembleWithKerberos(t *testing.T) {
	slow(t)
	for _, version := range []string{"3.6.4", "3.9.6"} {
		t.Run(version, func(t *testing.T) {
			const life = 6 * time.Second
			kdc := harness.StartKDC(t, life)
			ensemble := harness.StartZooKeeper(t, harness.ZooKeeperOptions{Version: version, Nodes: 3, JVMFlags: kdc.ServerFlags()})
			keytab := kdc.Add("lockbroker")
			s := startSite(t, ensemble.Addr(), withKeytab(kdc, keytab, "--zookeeper-principal", "lockbroker@"+harness.Realm)...)

			// The brokers' first tickets and first key are both of no use by the time that they reconnect.
			kdc.Rekey("lockbroker", keytab)
			time.Sleep(life + kdc.ClockSkew + time.Second)
			s.restartLeader(ensemble)
			for _, node := range ensemble.Nodes { // a broker would also get in at its second try
				output{t, node.Stderr()}.hides("failed to SASL authenticate")
			}
			s.rideOut(ensemble)
		})
	}
}

func TestKerberosWithWrongCredentials(t *testing.T) {
	slow(t)
	kdc := harness.StartKDC(t, 0)
	addr := harness.StartZooKeeper(t, harness.ZooKeeperOptions{JVMFlags: kdc.ServerFlags()}).Addr()
	good, outdated := kdc.Add("lockbroker"), kdc.Add("outdated")
	doctor(t, 0, addr, withKeytab(kdc, good)...).says("ok ACL sasl:lockbroker@" + harness.Realm + ":cdrwa")
	harness.StartServe(t, addr, root, withKeytab(kdc, good, "--zookeeper-principal", "lockbroker")...)

	kdc.Rekey("outdated", good)
	run(t, 64, append([]string{"serve", "--zookeeper", addr}, withKeytab(kdc, good)...)...).says("--zookeeper-principal must be one of", "outdated@")
	wrong := refused(t, "the keytab's key is wrong or out of date", addr, withKeytab(kdc, outdated)...)
	harness.Equal(t, "the lines after the first", strings.Count(wrong.Stderr(), "\n")-1, 1)
	stranger := kdc.Add("stranger")
	refused(t, "the znode's ACL does not allow it", addr, withKeytab(kdc, stranger)...)
	refused(t, "set --zookeeper-server-principal", addr, withKeytab(kdc, stranger, "--zookeeper-server-principal", "zk")...)
	kdc.Add("zk/elsewhere")
	refused(t, "that zk/elsewhere is its principal", addr, withKeytab(kdc, stranger, "--zookeeper-server-principal", "zk/elsewhere")...)
	refused(t, "use --zookeeper-keytab", addr, withPassword(t, login)...)
	kdc.Kill()
	refused(t, "and that it is up", addr, withKeytab(kdc, stranger)...)
}

func TestKerberosReconnectsWhileTheKDCIsDown(t *testing.T) {
	slow(t)
	kdc := harness.StartKDC(t, 0)
	link := harness.StartProxy(t, harness.StartZooKeeper(t, harness.ZooKeeperOptions{JVMFlags: kdc.ServerFlags()}).Addr())
	s := startSite(t, link.Addr(), withKeytab(kdc, kdc.Add("lockbroker/host.example.com"))...)
	kdc.Kill()
	link.Reset()
	s.check()
}
