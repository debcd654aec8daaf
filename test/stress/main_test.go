// Package stress floods a broker in every way that a careless client can, beside a bystander that must
// not notice. docs/testing.md is its manual.
package stress

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/lockbroker/lockbroker/test/harness"
)

var (
	full      = flag.Bool("full", false, "run at a usual size and at ten times that, and judge times and memory too")
	sizeFlag  = flag.Int("size", 0, "with -full, run at only this size")
	profiling = flag.String("profiles", "", "a directory for the brokers' CPU profiles")
	must      = harness.Must
)

func TestMain(m *testing.M) {
	if job := os.Getenv(childVariable); job != "" {
		runChild(job)
	}
	harness.Main(m)
}

// atSizes runs a flood at a tenth of its largest size and at all of it, or else at a hundredth.
func atSizes(t *testing.T, largest int, flood func(t *testing.T, n int)) {
	sizes := []int{largest / 10, largest}
	switch {
	case !*full:
		t.Parallel()
		sizes = []int{max(largest/100, 2)}
	case *sizeFlag > 0:
		sizes = []int{*sizeFlag}
	}
	for _, n := range sizes {
		t.Run(fmt.Sprint(n), func(t *testing.T) { flood(t, n) })
	}
}
