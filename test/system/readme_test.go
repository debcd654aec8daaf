package system

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/lockbroker/lockbroker/test/harness"
)

func TestTheReadmesCommands(t *testing.T) {
	c := startCluster(t) // not parallel, as it times a release
	readme, err := os.ReadFile(filepath.Join(harness.RepoRoot(), "README.md"))
	must(t, err)
	programs := strings.NewReplacer("grpcurl", harness.Grpcurl(t), "bin/lockbroker", harness.Binary(t), "localhost:5625", c.brokers[0].Addr())
	var lines []string
	for line := range strings.Lines(string(readme)) {
		if strings.HasPrefix(line, "grpcurl ") || strings.HasPrefix(line, "bin/lockbroker ") {
			lines = append(lines, programs.Replace(line))
		}
	}
	harness.Equal(t, "the number of commands", len(lines), 3)
	start := func(line string) *harness.Process {
		return harness.StartProcess(t, harness.Command{
			Path: "/bin/sh", Args: []string{"-c", "exec " + line}, Env: []string{"LOCKBROKER_ADDR=" + c.brokers[0].Addr()},
		})
	}
	exits := func(p *harness.Process, want int) {
		t.Helper()
		code, err := p.Wait()
		must(t, err)
		harness.Equal(t, "the exit code", code, want)
	}

	run := start(lines[0])
	exits(run, 0)
	harness.Equal(t, "the command's output", run.Stdout(), "only one of us runs this\n")

	holder := start(lines[1])
	must(t, holder.AwaitStdout(`"granted"`))
	exits(start(lines[2]), 64+int(codes.Aborted))

	waiter := queue(t, c.b, &request{Name: "jobs/nightly"}, 1)
	interrupted := time.Now()
	holder.Signal(syscall.SIGINT)
	waiter.granted()
	if took := time.Since(interrupted); took > time.Second {
		t.Errorf("the lock was freed %v after Ctrl-C", took)
	}
}
