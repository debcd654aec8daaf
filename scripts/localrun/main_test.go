package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/lockbroker/lockbroker/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestPrintedCommandTakesALockAndInterruptCleansUp(t *testing.T) {
	localrun := filepath.Join(t.TempDir(), "localrun")
	if out, err := exec.Command("go", "build", "-race", "-buildvcs=false", "-o", localrun, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	data, addr := t.TempDir(), harness.FreeAddr()
	p := harness.StartProcess(t, harness.Command{Path: localrun, Args: []string{harness.Binary(t), addr}, Env: []string{"TMPDIR=" + data}})
	if err := p.AwaitStdout("Ctrl-C here"); err != nil {
		t.Fatal(err)
	}

	printed := regexp.MustCompile(`(?m)^  (\S+) (run .* --) `).FindStringSubmatch(p.Stdout())
	if printed == nil {
		t.Fatal("no run command was printed")
	}
	run := harness.StartProcess(t, harness.Command{Path: printed[1], Args: append(strings.Fields(printed[2]), "printenv", "LOCKBROKER_FENCING_TOKEN")})
	if code, err := run.Wait(); code != 0 || err != nil {
		t.Fatalf("run: exit code %d, %v", code, err)
	}

	p.Signal(syscall.SIGINT)
	if code, err := p.Wait(); code != 0 || err != nil {
		t.Fatalf("localrun: exit code %d, %v", code, err)
	}
	if harness.Serving(addr) {
		t.Error("the broker is still serving")
	}
	if left, err := os.ReadDir(data); len(left) > 0 || err != nil {
		t.Errorf("left behind: %v, %v", left, err)
	}
}
