package harness

import (
	"cmp"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Realm is the KDC's.
const Realm = "LOCKBROKER.TEST"

// KDC is MIT Kerberos on loopback.
type KDC struct {
	*Process
	// Krb5Conf is the file of settings for its clients.
	Krb5Conf string
	// ClockSkew is how long a server accepts a ticket after its end.
	ClockSkew time.Duration

	t   testing.TB
	env []string
}

// StartKDC starts a KDC whose tickets last for life, or for an hour.
func StartKDC(t testing.TB, life time.Duration) *KDC {
	t.Helper()
	addr, k := FreeAddr(), &KDC{t: t, ClockSkew: 3 * time.Second}
	k.Krb5Conf = TempFile(t, fmt.Sprintf(`[libdefaults]
		default_realm = %s
		clockskew = %.0f
		udp_preference_limit = 1
		dns_lookup_kdc = false
		dns_canonicalize_hostname = false
		[realms]
		%[1]s = {
			kdc = %[3]s
		}
		`, Realm, k.ClockSkew.Seconds(), addr))
	k.env = []string{"KRB5_CONFIG=" + k.Krb5Conf, "KRB5_KDC_PROFILE=" + TempFile(t, fmt.Sprintf(`[realms]
		%s = {
			kdc_listen = ""
			kdc_tcp_listen = %s
			database_name = %s/principals
			key_stash_file = %[3]s/stash
			max_life = %.0fs
			default_principal_flags = +preauth
		}
		[logging]
		default = STDERR
		`, Realm, addr, t.TempDir(), cmp.Or(life, time.Hour).Seconds()))}
	k.run("kdb5_util", "create", "-s", "-P", "master")
	k.Process = StartProcess(t, Command{Path: Program(t, "krb5kdc"), Args: []string{"-n"}, Env: k.env})
	Must(t, k.await("the KDC to listen", func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	}))
	return k
}

func (k *KDC) run(program string, args ...string) {
	k.t.Helper()
	p := StartProcess(k.t, Command{Path: Program(k.t, program), Args: args, Env: k.env})
	if code, err := p.Wait(); code != 0 || err != nil {
		k.t.Fatalf("%s exited with %d, %v", program, code, err)
	}
}

// Add makes a principal, and returns the path of its keytab.
func (k *KDC) Add(principal string) string {
	k.t.Helper()
	keytab := filepath.Join(k.t.TempDir(), "keytab")
	k.run("kadmin.local", "addprinc", "-randkey", principal)
	k.Rekey(principal, keytab)
	return keytab
}

// Rekey gives a principal new keys, and appends them to a keytab.
func (k *KDC) Rekey(principal, keytab string) {
	k.t.Helper()
	k.run("kadmin.local", "ktadd", "-k", keytab, principal)
}

// ServerFlags are the JVM flags of ZooKeeper servers that require Kerberos.
func (k *KDC) ServerFlags() []string {
	k.t.Helper()
	const principal = "zookeeper/127.0.0.1@" + Realm
	// As an acceptor only, a server never needs the KDC.
	return append(requireSASL(k.t, fmt.Sprintf(`com.sun.security.auth.module.Krb5LoginModule required
		useKeyTab=true storeKey=true isInitiator=false keyTab=%q principal=%q`, k.Add(principal), principal)),
		"-Djava.security.krb5.conf="+k.Krb5Conf)
}

// DigestMD5ServerFlags are the JVM flags of ZooKeeper servers that require one of these USER:PASSWORD.
func DigestMD5ServerFlags(t testing.TB, logins ...string) []string {
	t.Helper()
	module := "org.apache.zookeeper.server.auth.DigestLoginModule required"
	for _, login := range logins {
		user, password, _ := strings.Cut(login, ":")
		module += fmt.Sprintf(" user_%s=%q", user, password)
	}
	return append(requireSASL(t, module), "-Dzookeeper.fips-mode=false")
}

func requireSASL(t testing.TB, loginModule string) []string {
	t.Helper()
	jaas := TempFile(t, "Server { "+loginModule+"; };")
	return []string{
		"-Djava.security.auth.login.config=" + jaas, "-Dzookeeper.sessionRequireClientSASLAuth=true",
		"-Dzookeeper.authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider",
	}
}
