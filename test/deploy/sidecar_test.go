package deploy

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/test/harness"
)

// sidecarPod is the example's pod, with its broker running.
type sidecarPod struct {
	*sandbox
	sidecar container
	argv    []string
	broker  *harness.Process
	// appAddr is where the application is told to connect.
	appAddr string
}

func startSidecar(t *testing.T, zookeeper string) sidecarPod {
	spec := readYAML[deployment](t, "deploy/kubernetes/sidecar.yaml").Spec.Template.Spec
	sidecar, app := only(t, spec.InitContainers), only(t, spec.Containers)
	shared, variable := only(t, sidecar.Mounts), only(t, app.Env)
	if sidecar.RestartPolicy != "Always" || only(t, app.Mounts) != shared || variable.Name != "LOCKBROKER_ADDR" {
		t.Fatal("expected a native sidecar, whose one volume the application mounts and finds by LOCKBROKER_ADDR")
	}
	p := sidecarPod{sandbox: newSandbox(t, imageProgram(t), zookeeper), sidecar: sidecar}
	p.mount(shared.Path)
	p.argv, p.appAddr = append([]string{imageProgram(t)}, sidecar.Args...), p.local(variable.Value)
	if p.succeeds(sidecar.Startup.Exec.Command) {
		t.Fatal("the startup probe passes without a broker")
	}
	p.broker = p.start(p.argv)
	must(t, p.broker.AwaitStdout("listening on "+p.appAddr))
	return p
}

func (p sidecarPod) awaitStartup() {
	harness.Eventually(p.t, "the startup probe", func() bool { return p.succeeds(p.sidecar.Startup.Exec.Command) })
}

func (p sidecarPod) socket() fs.FileInfo {
	info, err := os.Stat(strings.TrimPrefix(p.appAddr, "unix://"))
	must(p.t, err)
	return info
}

func TestHolderKeepsItsLockWhileTheSidecarRestarts(t *testing.T) {
	t.Parallel()
	zookeeper := ownZooKeeper(t)
	p, otherPod := startSidecar(t, zookeeper), startSidecar(t, zookeeper)
	p.awaitStartup()
	if mode := p.socket().Mode().Perm(); mode != 0o660 {
		t.Errorf("the socket's mode is %o, and should let in just the pod's group", mode)
	}
	rival := connect(t, lockbroker.Options{Address: otherPod.appAddr})
	lease := hold(t, connect(t, lockbroker.Options{Address: p.appAddr}))

	p.broker.Kill()
	if p.socket().Mode().Type() != fs.ModeSocket {
		t.Fatal("the killed broker left no stale socket")
	}
	must(t, p.broker.Restart())
	keptLock(t, lease, rival)
	p.awaitStartup()

	stopsCleanly(t, p.broker)
	must(t, p.broker.Restart())
	keptLock(t, lease, rival)

	must(t, lease.Release())
	next, err := rival.TryAcquire(patient(t), lockName)
	must(t, err)
	if next.Token() <= lease.Token() {
		t.Fatalf("the token was %d, and the next holder's is %d", lease.Token(), next.Token())
	}
}

func TestSidecarProbesFollowTheBrokerAndNotZooKeeper(t *testing.T) {
	t.Parallel()
	p := startSidecar(t, harness.FreeAddr())
	p.awaitStartup()
	if !p.succeeds(p.sidecar.Liveness.Exec.Command) || p.sidecar.Readiness != nil {
		t.Error("without ZooKeeper the pod would be restarted, or taken out of service")
	}
	p.broker.Kill()
	if p.succeeds(p.sidecar.Liveness.Exec.Command) {
		t.Error("the liveness probe passes on a stale socket")
	}
}

func TestSecondBrokerNeverTakesALiveSocket(t *testing.T) {
	t.Parallel()
	p := startSidecar(t, ownZooKeeper(t))
	p.awaitStartup()
	socket := p.socket()
	refused := func(when string) {
		second := p.start(p.argv)
		if exitCode(t, second) == 0 || !strings.Contains(second.Stderr(), "in use") {
			t.Fatalf("a second broker was not refused %s", when)
		}
		if !os.SameFile(socket, p.socket()) {
			t.Fatalf("the socket was replaced %s", when)
		}
	}
	refused("beside a running one")
	p.broker.Pause()
	refused("beside a paused one")
	p.broker.Continue()
	must(t, hold(t, connect(t, lockbroker.Options{Address: p.appAddr})).Release())
}
