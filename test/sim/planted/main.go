// Planted puts one known bug after another into the product's code, and fails unless the simulation
// catches each. The bugs exist only in an overlay of the build, never in the working tree.
//
// Run it from the root of the checkout. Arguments choose the bugs whose names contain them.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var seeds = flag.String("seeds", "20000", "how many seeds a bug may survive")

var (
	bySeed     = regexp.MustCompile(`seed (\d+): violation of "([^"]+)".*make sim`)
	byScenario = regexp.MustCompile(`(?m)^--- FAIL: (\w+)`)
)

func main() {
	flag.Parse()
	failed := false
	for _, b := range bugs {
		if flag.NArg() > 0 && !slices.ContainsFunc(flag.Args(), func(part string) bool { return strings.Contains(b.name, part) }) {
			continue
		}
		how, err := b.hunt()
		if err != nil {
			how, failed = "FAILED: "+err.Error(), true
		}
		fmt.Printf("%-62s %s\n", b.name, how)
	}
	if failed {
		os.Exit(1)
	}
}

// planted returns the content of the bug's file with the bug in it.
func (b bug) planted(checkout string) (string, error) {
	source, err := os.ReadFile(filepath.Join(checkout, b.file))
	if err != nil {
		return "", err
	}
	if count := strings.Count(string(source), b.sound); count != 1 {
		return "", fmt.Errorf("%s has %q %d times, not once: bring test/sim/planted/bugs.go up to date", b.file, b.sound, count)
	}
	return strings.Replace(string(source), b.sound, b.broken, 1), nil
}

// hunt runs the simulation with the bug, and says what caught it.
func (b bug) hunt() (string, error) {
	source, err := b.planted(".")
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "planted")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	replacement, overlay := filepath.Join(dir, "planted.go"), filepath.Join(dir, "overlay.json")
	mapping, err := json.Marshal(map[string]map[string]string{"Replace": {b.file: replacement}})
	if err = errors.Join(err, os.WriteFile(replacement, []byte(source), 0o600), os.WriteFile(overlay, mapping, 0o600)); err != nil {
		return "", err
	}
	output, err := exec.Command("go", "test", "-overlay", overlay, "-vet=off", "./test/sim",
		"-skip", "SameSeed", "-seeds", *seeds, "-notrace").CombinedOutput()
	if err == nil {
		return "", errors.New("nothing caught it")
	}
	if !strings.Contains(string(output), "violation of") {
		return "", fmt.Errorf("go test: %w\n%s", err, output)
	}
	how, scenarios := "no seed", len(byScenario.FindAll(output, -1))
	if found := bySeed.FindSubmatch(output); found != nil {
		if exec.Command("go", "test", "-vet=off", "./test/sim", "-run", "^TestSeeds$", "-seed", string(found[1])).Run() != nil {
			return "", fmt.Errorf("seed %s fails without the bug too", found[1])
		}
		how, scenarios = fmt.Sprintf("seed %s (%s)", found[1], found[2]), scenarios-1
	}
	return fmt.Sprintf("%s; scenarios: %d", how, scenarios), nil
}
