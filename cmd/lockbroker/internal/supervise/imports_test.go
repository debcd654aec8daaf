package supervise

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Go initialises these after protobuf, so each would add a millisecond to every run.
func TestWatchdogDoesNotWaitForLatePackages(t *testing.T) {
	list, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, late := range []string{"net", "path/filepath"} {
		if slices.Contains(strings.Fields(string(list)), late) {
			t.Errorf("it depends on %s", late)
		}
	}
}
