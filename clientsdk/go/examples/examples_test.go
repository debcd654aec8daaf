package examples

import (
	"os/exec"
	"regexp"
	"testing"

	"github.com/lockbroker/lockbroker/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestExamples(t *testing.T) {
	broker := harness.StartDev(t)
	for example, want := range map[string]string{
		"lock":     `^holding jobs/nightly with token \d+\na second try is busy: held by the nightly job\n$`,
		"election": `^the leader is node-a:8080\nthe leader is node-b:8080\n$`,
	} {
		command := exec.CommandContext(t.Context(), "go", "run", "-race", "./"+example)
		command.Env = append(harness.Environ(), "LOCKBROKER_ADDR="+broker.Addr())
		if output, err := command.CombinedOutput(); err != nil || !regexp.MustCompile(want).Match(output) {
			t.Errorf("%s: %v\n%s", example, err, output)
		}
	}
}
