// Bench measures lockbroker beside other locks in one run, and prints Markdown
// tables. docs/performance.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

func main() {
	log.SetFlags(0)
	var p plan
	workloadNames := flag.String("workloads", strings.Join(names(workloads), ","), "which workloads to run")
	contenderNames := flag.String("contenders", "lockbroker,go-zookeeper", "which locks to run, of "+strings.Join(names(entrants), ", "))
	flag.IntVar(&p.rounds, "rounds", 5, "measured rounds for each workload and contender")
	flag.DurationVar(&p.duration, "duration", 3*time.Second, "length of a round")
	flag.DurationVar(&p.warmup, "warmup", 25*time.Second, "least warm-up for each contender; 0 skips it, and makes the figures meaningless")
	flag.StringVar(&p.profile, "cpuprofile", "", "write a CPU profile of the clients to this `file`, labelled by contender and workload")
	flag.Parse()

	var workloadErr, contenderErr error
	p.workloads, workloadErr = choose("workload", workloads, *workloadNames)
	p.entrants, contenderErr = choose("contender", entrants, *contenderNames)
	if err := errors.Join(workloadErr, contenderErr); err != nil {
		log.Fatal(err)
	}
	if p.rounds < 1 || p.duration <= 0 || p.warmup < 0 || flag.NArg() > 0 {
		log.Fatal("-rounds and -duration must be positive, -warmup must not be negative, and there are no other arguments")
	}
	if err := p.run(); err != nil {
		log.Fatal(err)
	}
}

// plan is what one run measures.
type plan struct {
	workloads        []workload
	entrants         []entrant
	rounds           int
	duration, warmup time.Duration
	profile          string
}

func (p plan) run() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	defer harness.Shutdown()
	var s stage
	defer s.close()

	var contenders []contender
	for _, e := range p.entrants {
		log.Printf("starting %s", e)
		c, err := e.start(&s)
		if err != nil {
			return fmt.Errorf("starting %s: %w", e, err)
		}
		contenders = append(contenders, contender{e.name, c})
	}
	for _, c := range contenders {
		if err := p.warm(ctx, c); err != nil {
			return err
		}
	}

	if p.profile != "" {
		file, err := os.Create(p.profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}

	var results [][]result
	for _, w := range p.workloads {
		compared, err := p.compare(ctx, w, contenders)
		if err != nil {
			return err
		}
		results = append(results, compared)
	}
	fmt.Printf("%s\n\n%s", p.conditions(), tables(results))
	return nil
}

// warm runs c until its rate stops rising. A JVM takes tens of seconds to get
// there, and a cold one would flatter the broker, which asks less of it.
func (p plan) warm(ctx context.Context, c contender) error {
	var rates []float64
	for start := time.Now(); p.warmup > 0 && (time.Since(start) < p.warmup || rising(rates)); {
		r, err := measure(ctx, c, own, 3*time.Second)
		if err != nil {
			return err
		}
		rates = append(rates, r.rate())
		log.Printf("warming %s: %.0f/s", c.name, r.rate())
	}
	return nil
}

// rising reports whether either of the last two rates beat all earlier ones by 3%.
func rising(rates []float64) bool {
	earlier := len(rates) - 2
	return earlier < 1 || slices.Max(rates[earlier:]) > 1.03*slices.Max(rates[:earlier])
}

// compare runs the contenders in turn, so that a drift in the machine's speed
// affects all alike. Round 0 warms the paths that only this workload takes.
func (p plan) compare(ctx context.Context, w workload, contenders []contender) ([]result, error) {
	results := make([]result, len(contenders))
	for number := range p.rounds + 1 {
		for i, c := range contenders {
			r, err := measure(ctx, c, w, p.duration)
			if err != nil {
				return nil, err
			}
			log.Printf("%s, round %d, %s: %.0f/s", w, number, c.name, r.rate())
			if number > 0 {
				results[i] = result{w, c.name, append(results[i].rounds, r)}
			}
		}
	}
	return results, nil
}

func names[T fmt.Stringer](all []T) []string {
	var list []string
	for _, item := range all {
		list = append(list, item.String())
	}
	return list
}

// choose returns the items named in a comma-separated list.
func choose[T fmt.Stringer](what string, all []T, list string) ([]T, error) {
	var chosen []T
	for name := range strings.SplitSeq(list, ",") {
		i := slices.Index(names(all), strings.ToLower(strings.TrimSpace(name)))
		if i < 0 {
			return nil, fmt.Errorf("unknown %s %q: choose from %s", what, name, strings.Join(names(all), ", "))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}
