//go:build scenarios

package scenarios

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode"

	"github.com/lockbroker/lockbroker/test/harness"
)

// sdk is one way to use lockbroker from one language.
type sdk struct {
	name    string
	command []string // relative to the checkout
	target  string   // the make target that builds the adapter
	blocks  bool     // one busy task can stop all of the runtime

	shared func() (*adapter, error)
}

var allSDKs = []*sdk{
	{name: "go", command: []string{".cache/go-adapter"}, target: "go-adapter"},
	{name: "python", command: []string{"clientsdk/python/adapter/run"}, target: "python-adapter", blocks: true},
	{name: "python-asyncio", command: []string{"clientsdk/python/adapter/run", "--asyncio"}, target: "python-adapter", blocks: true},
	{name: "java", command: []string{"clientsdk/java/adapter/run"}, target: "java-adapter"},
	{name: "typescript", command: []string{"clientsdk/typescript/adapter/run"}, target: "typescript-adapter"},
	{name: "typescript-bundled", command: []string{"clientsdk/typescript/adapter/run", "bundled"}, target: "typescript-adapter"},
	{name: "typescript-worker", command: []string{"clientsdk/typescript/adapter/run", "worker"}, target: "typescript-adapter"},
}

// sdks are those that SDKS selects.
var sdks []*sdk

func TestMain(m *testing.M) {
	if err := selectSDKs(os.Getenv("SDKS")); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	stopShared()
	harness.Shutdown()
	os.Exit(code)
}

func selectSDKs(list string) error {
	for _, name := range strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		i := slices.IndexFunc(allSDKs, func(s *sdk) bool { return s.name == name })
		if i < 0 {
			return fmt.Errorf("SDKS: there is no SDK named %q", name)
		}
		sdks = append(sdks, allSDKs[i])
	}
	if len(sdks) == 0 {
		sdks = allSDKs
	}
	for _, s := range sdks {
		s.command[0] = filepath.Join(harness.RepoRoot(), s.command[0])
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

// scene is one scenario being played with one SDK.
type scene struct {
	*testing.T
	sdk *sdk
	// name is a lock name that no other scene uses.
	name string
}

// forEachSDK plays a scenario with every SDK, beside the other scenarios.
func forEachSDK(t *testing.T, play func(s *scene)) {
	t.Parallel()
	playAll(t, sdks, play)
}

func playAll(t *testing.T, sdks []*sdk, play func(s *scene)) {
	for _, sdk := range sdks {
		t.Run(sdk.name, func(t *testing.T) {
			t.Parallel()
			play(newScene(t, sdk))
		})
	}
}

func newScene(t *testing.T, sdk *sdk) *scene {
	return &scene{T: t, sdk: sdk, name: harness.UniqueRoot(t)[1:] + "/"}
}

func (s *scene) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// require fails the scene, with the values that it saw, unless a condition holds.
func (s *scene) require(condition bool, what string, saw ...any) {
	s.Helper()
	if !condition {
		s.Fatalf("%s: expected that %s; saw %s", s.sdk.name, what, asJSON(saw))
	}
}

func receive[T any](s *scene, what string, from <-chan T) T {
	s.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		s.Fatalf("timed out waiting for %s", what)
		panic("unreachable")
	}
}

// patience runs out only when something is broken.
const patience = 45 * time.Second

// scenes gives each SDK a part in one test, for a fault that hits them all at once.
func scenes(t *testing.T) (all []*scene) {
	for _, sdk := range sdks {
		all = append(all, newScene(t, sdk))
	}
	return all
}
