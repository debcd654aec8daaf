package deploy

import (
	"crypto/rand"
	"errors"
	"strconv"
	"strings"
	"testing"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/test/harness"
)

// Patterns for the lines of lockbroker.env: those in force, and those for a shared service too.
const (
	shippedSettings = `(?m)^(LOCKBROKER_.*)`
	sharedSettings  = `(?m)^#?(LOCKBROKER_(?:ZOOKEEPER=|[^Z]).*)`
)

func unitSetting(t *testing.T, key string) string {
	return find(t, read(t, "deploy/systemd/lockbroker.service"), `(?m)^`+key+`=(.*)`)
}

func newHost(t *testing.T, zookeeper string) *sandbox {
	s := newSandbox(t, "/usr/local/bin/lockbroker", zookeeper)
	s.mount("/run/" + unitSetting(t, "RuntimeDirectory"))
	return s
}

func (s *sandbox) startUnit(settings string, more ...string) *harness.Process {
	return s.start(strings.Fields(unitSetting(s.t, "ExecStart")), append(findAll(read(s.t, "deploy/systemd/lockbroker.env"), settings), more...)...)
}

func TestUnitServesItsSocketAcrossARestart(t *testing.T) {
	t.Parallel()
	s, addr := newHost(t, ownZooKeeper(t)), "unix:///run/lockbroker/lockbroker.sock"
	broker := s.startUnit(shippedSettings)
	must(t, broker.AwaitStdout("listening on "+s.local(addr)))
	lease := hold(t, connect(t, lockbroker.Options{Address: s.local(addr)}))
	curl := []string{"--unix-socket", s.local("/run/lockbroker/http.sock"), "localhost/v1/locks:list", "-d", "{}"}
	must(t, harness.StartProcess(t, harness.Command{Path: harness.Program(t, "curl"), Args: curl}).AwaitStdout(lockName))
	stopsCleanly(t, broker)
	must(t, broker.Restart())
	keptLock(t, lease, connect(t, lockbroker.Options{Address: s.local(addr)}))
}

func TestUnitAsASharedService(t *testing.T) {
	t.Parallel()
	s := newHost(t, ownZooKeeper(t))
	etc := s.mount("/etc/lockbroker")
	if code := strconv.Itoa(exitCode(t, s.startUnit(sharedSettings))); code != unitSetting(t, "RestartPreventExitStatus") {
		t.Errorf("without its certificate the broker exits with %s, so systemd would restart it for ever", code)
	}

	authority, token := harness.NewAuthority(t), rand.Text()
	certificate := authority.Issue("broker")
	options := lockbroker.Options{Address: s.addr("5625"), CAFile: authority.CertFile}
	write(t, etc, "tls.crt", contents(t, certificate.CertFile))
	write(t, etc, "tls.key", contents(t, certificate.KeyFile))
	write(t, etc, "tokens", "billing "+token)
	must(t, s.startUnit(sharedSettings).AwaitStdout("listening on"))
	if _, err := connect(t, options).TryAcquire(patient(t), lockName); !errors.Is(err, lockbroker.ErrDenied) {
		t.Errorf("without a token a try gave %v, want denied", err)
	}
	options.TokenFile = write(t, t.TempDir(), "token", token)
	must(t, hold(t, connect(t, options)).Release())
}
