package faults

import (
	"flag"
	"os"
	"testing"

	"github.com/lockbroker/lockbroker/test/harness"
)

var (
	seedFlag     = flag.Uint64("seed", 0, "the seed of TestRandomFaults; 0 picks one")
	faultsFlag   = flag.Int("faults", 28, "how many faults TestRandomFaults injects")
	failoverFlag = flag.Bool("failover", false, "measure TestFailoverTimes")
	locksFlag    = flag.Int("locks", 0, "how many locks TestScale holds")
	boundFlag    = flag.Bool("stream-bound", false, "make TestScale's leases stream-bound")
)

func TestMain(m *testing.M) {
	if job := os.Getenv(holderVariable); job != "" {
		runHolder(job)
	}
	harness.Main(m)
}

var must = harness.Must
