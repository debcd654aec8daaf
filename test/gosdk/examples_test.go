package gosdk

import (
	"os/exec"
	"regexp"
	"testing"

	"github.com/lockbroker/lockbroker/test/harness"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	broker := harness.StartDev(t)
	for example, want := range map[string]string{
		"lock":     `^holding jobs/nightly with token \d+\na second try is busy: held by the nightly job\n$`,
		"jobs":     `^the report runs\nthe deploy kept its lock: true\nlock is busy: .*deadlock.*\n$`,
		"election": `^node-a:8080 leads\nthe leader is node-a:8080\nnode-a:8080 has stopped: context canceled\n$`,
	} {
		program, err := harness.BuildProgram("github.com/lockbroker/lockbroker/clientsdk/go/examples/" + example)
		must(t, err)
		command := exec.CommandContext(t.Context(), program)
		command.Env = append(harness.Environ(), "LOCKBROKER_ADDR="+broker.Addr())
		if output, err := command.CombinedOutput(); err != nil || !regexp.MustCompile(want).Match(output) {
			t.Errorf("%s: %v\n%s", example, err, output)
		}
	}
}
