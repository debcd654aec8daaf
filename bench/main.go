// Bench measures lockbroker beside other locks in one run, and prints Markdown
// tables. docs/performance.md describes the method.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

// outputs are the paths to write to. Each may be empty.
type outputs struct{ markdown, chart, latencyChart, clientProfile, brokerProfiles string }

func main() {
	log.SetFlags(log.Ltime)
	var p plan
	var out outputs
	all := flag.Bool("all", false, "default to every workload and contender, not just the Go SDK's targets")
	workloadNames := flag.String("workloads", "", "which to run, of "+strings.Join(names(workloads), ", "))
	contenderNames := flag.String("contenders", "", "which to run, of "+strings.Join(names(contenders), ", "))
	flag.IntVar(&p.rounds, "rounds", 0, "measured rounds (default 5 for a target's workload, else 3), or a search's steps after its climb (default 4)")
	flag.DurationVar(&p.duration, "duration", 0, "length of a round or a step (default 2s for traffic, 1.5s for another target's workload, else 1s)")
	flag.Float64Var(&p.rate, "rate", 0, "offer traffic at this many locks a second, in place of a search; it defaults to -workloads traffic -contenders lockbroker")
	var builds []contender
	flag.Func("broker-binary", "add the contender lockbroker@NAME, whose brokers are this `file`; it can be repeated", func(path string) error {
		binary, err := filepath.Abs(path)
		if err == nil {
			_, err = exec.LookPath(binary)
		}
		build := otherBuild(binary)
		if slices.Contains(names(builds), build.name) {
			return errors.New("another build has the same file name")
		}
		builds = append(builds, build)
		return err
	})
	flag.DurationVar(&p.warmup, "warmup", 25*time.Second, "least warm-up for whatever compiles as it runs; 0 skips it, and makes the figures meaningless")
	flag.StringVar(&out.markdown, "out", "", "also write the tables to this `file`, after every workload")
	flag.StringVar(&out.chart, "chart", "", "write an SVG chart of the targets to this `file`")
	flag.StringVar(&out.latencyChart, "latency-chart", "", "write an SVG chart of traffic's p99 wait against the offered rate to this `file`")
	flag.StringVar(&out.clientProfile, "cpuprofile", "", "write a CPU profile of the Go clients to this `file`, labelled by contender and workload")
	flag.StringVar(&out.brokerProfiles, "broker-profiles", "", "write a CPU profile of each broker in each round to this `directory`")
	flag.Parse()

	if p.rounds < 0 || p.duration < 0 || p.warmup < 0 || flag.NArg() > 0 {
		log.Fatal("-rounds, -duration and -warmup must not be negative, and there are no other arguments")
	}
	if !(p.rate == 0 || p.rate >= 1 && p.rate <= 1e6) {
		log.Fatal("-rate must be from 1 to 1000000")
	}
	if err := p.choose(*all, *workloadNames, *contenderNames, builds); err != nil {
		log.Fatal(err)
	}
	if err := p.run(out); err != nil {
		log.Fatal(err)
	}
}

// choose sets the workloads and contenders from lists, either of which may be empty for its default.
// The builds run in any case.
func (p *plan) choose(all bool, workloadNames, contenderNames string, builds []contender) error {
	usualWorkloads, usualContenders := names(workloads), names(contenders)
	switch {
	case p.rate > 0:
		usualWorkloads, usualContenders = []string{"traffic"}, alone
	case !all:
		usualWorkloads = names(slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool { return !w.target }))
		usualContenders = slices.DeleteFunc(slices.Clone(withAllPeers), func(name string) bool { return name == kazoo })
	}
	var workloadErr, contenderErr error
	p.workloads, workloadErr = choose("workload", workloads, cmp.Or(workloadNames, strings.Join(usualWorkloads, ",")))
	p.contenders, contenderErr = choose("contender", contenders, cmp.Or(contenderNames, strings.Join(usualContenders, ",")))
	if err := errors.Join(workloadErr, contenderErr); err != nil {
		return err
	}
	p.contenders = append(p.contenders, builds...)
	p.onlyTargets = !all && workloadNames == "" && contenderNames == "" && p.rate == 0
	if i := slices.IndexFunc(p.workloads, func(w workload) bool { return !w.openLoop() }); i >= 0 && p.rate > 0 {
		return fmt.Errorf("-rate is only for traffic, and %s has no arrivals", p.workloads[i])
	}
	if len(p.heats()) == 0 {
		return errors.New("none of those contenders runs any of those workloads")
	}
	return nil
}

func (p plan) run(out outputs) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	defer harness.Shutdown()
	s := newStage(out.brokerProfiles)
	defer s.close()

	// A path that cannot be written should be found now.
	results := report{plan: p, start: time.Now()}
	if err := out.write(results); err != nil {
		return err
	}
	if out.brokerProfiles != "" {
		if err := os.MkdirAll(out.brokerProfiles, 0o755); err != nil {
			return err
		}
	}
	if out.clientProfile != "" {
		file, err := os.Create(out.clientProfile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}

	results.failedWarmUps = p.warmAll(ctx, s)
	var writeErr error
	for _, h := range p.heats() {
		if ctx.Err() != nil {
			break
		}
		h.run(ctx, s, p.warmup > 0)
		results.heats = append(results.heats, h)
		writeErr = out.write(results)
	}
	fmt.Print(results.markdown())
	if failures := results.failures(); len(failures) > 0 {
		return errors.Join(writeErr, fmt.Errorf("%d measurements failed", len(failures)))
	}
	return errors.Join(writeErr, context.Cause(ctx))
}

func (out outputs) write(results report) error {
	for path, content := range map[string]string{
		out.markdown: results.markdown(), out.chart: chart(results.outcomes()), out.latencyChart: latencyChart(results.measured()),
	} {
		if path == "" {
			continue
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func names[T fmt.Stringer](all []T) []string {
	var list []string
	for _, item := range all {
		list = append(list, item.String())
	}
	return list
}

// choose returns the items named in a comma-separated list, in their own order.
func choose[T fmt.Stringer](what string, all []T, list string) ([]T, error) {
	var chosen []string
	for name := range strings.SplitSeq(list, ",") {
		clean := strings.ToLower(strings.TrimSpace(name))
		if !slices.Contains(names(all), clean) {
			return nil, fmt.Errorf("unknown %s %q: choose from %s", what, name, strings.Join(names(all), ", "))
		}
		chosen = append(chosen, clean)
	}
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !slices.Contains(chosen, item.String()) }), nil
}
