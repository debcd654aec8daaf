//go:build scenarios

package scenarios

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/lockbroker/lockbroker/test/harness"
)

//go:embed sdks.txt
var sdkTable string

// sdk is one way to use lockbroker from one language.
type sdk struct {
	name, suite string
	target      string // the make target that builds the adapter
	traits      []string
	command     []string

	shared func() (*adapter, error)
}

// sdks are those that SDKS selects.
var sdks []*sdk

func readSDKs() (all []*sdk) {
	for line := range strings.Lines(sdkTable) {
		if f := strings.Fields(line); len(f) > 0 && !strings.HasPrefix(f[0], "#") {
			f[4] = filepath.Join(harness.RepoRoot(), f[4])
			all = append(all, &sdk{name: f[0], suite: f[1], target: f[2], traits: strings.Split(f[3], ","), command: f[4:]})
		}
	}
	return all
}

// selectSDKs takes the names of SDKs and of suites.
func selectSDKs(list string) error {
	names := strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	if len(names) == 0 {
		names = []string{"test"}
	}
	sdks = slices.DeleteFunc(readSDKs(), func(s *sdk) bool { return !slices.ContainsFunc(names, s.isCalled) })
	for _, name := range names {
		if !slices.ContainsFunc(sdks, func(s *sdk) bool { return s.isCalled(name) }) {
			return fmt.Errorf("SDKS: there is no SDK or suite named %q", name)
		}
	}
	for _, s := range sdks {
		if _, err := os.Stat(s.command[0]); err != nil {
			return fmt.Errorf("run make %s: %w", s.target, err)
		}
		s.shared = sync.OnceValues(func() (*adapter, error) {
			a, err := launchAdapter(s)
			if err == nil {
				stopAtExit(a.kill)
			}
			return a, err
		})
	}
	return nil
}

func (s *sdk) isCalled(name string) bool { return name == s.name || name == s.suite }

func (s *sdk) has(trait string) bool { return slices.Contains(s.traits, trait) }

func sdksWith(trait string) []*sdk {
	return slices.DeleteFunc(slices.Clone(sdks), func(s *sdk) bool { return !s.has(trait) })
}
