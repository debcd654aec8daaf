package sim

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lockbroker/lockbroker/lockengine"
)

var (
	seeds   = flag.Uint64("seeds", 400, "how many seeds to run")
	first   = flag.Uint64("first", 1, "the first of them")
	only    = flag.Uint64("seed", 0, "run only this seed, and print its trace")
	stopAt  = flag.Int("failures", 1, "stop after this many failures")
	noTrace = flag.Bool("notrace", false, "print no trace of the first failure")
)

// TestMain reports how often each short cut and recovery took effect. A run of every test fails if one
// never did.
func TestMain(m *testing.M) {
	code := m.Run()
	whole := flag.Lookup("test.run").Value.String()+flag.Lookup("test.skip").Value.String() == ""
	for _, path := range lockengine.Paths() {
		times := takenInAll.paths[path]
		if times == 0 && whole {
			fmt.Printf("FAIL: it never happened that %s\n", path)
			code = 1
		} else if testing.Verbose() && *only == 0 {
			fmt.Printf("%10d  %s\n", times, path)
		}
	}
	os.Exit(code)
}

func TestSeeds(t *testing.T) {
	if *only != 0 {
		trace, found := play(*only, true, storm)
		if t.Log("\n" + trace); found != nil {
			t.Errorf("seed %d: %v", *only, found)
		}
		return
	}
	var (
		ran     atomic.Uint64
		workers sync.WaitGroup
		mu      sync.Mutex
		failed  []uint64
	)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := ran.Add(1); n <= *seeds; n = ran.Add(1) {
				seed := *first + n - 1
				if _, found := play(seed, false, storm); found != nil {
					mu.Lock()
					if failed = append(failed, seed); len(failed) >= *stopAt {
						ran.Store(*seeds)
					}
					mu.Unlock()
				}
			}
		})
	}
	workers.Wait()
	slices.Sort(failed)
	for i, seed := range failed {
		trace, found := play(seed, i == 0 && !*noTrace, storm)
		t.Errorf("\n%sseed %d: %v (repeat it with: make sim SEED=%[2]d)", trace, seed, found)
	}
	if len(failed) == 0 {
		t.Logf("no violation in %d seeds from %d", *seeds, *first)
	}
}

func TestSameSeedSameTrace(t *testing.T) {
	previous := ""
	for seed := range uint64(25) {
		one, _ := play(seed, true, storm)
		if two, _ := play(seed, true, storm); one != two {
			t.Fatalf("seed %d gave two traces: does some code act in the order of a map?", seed)
		}
		if one == previous {
			t.Fatalf("seed %d gave the trace of the seed before", seed)
		}
		previous = one
	}
}
