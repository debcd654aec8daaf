//go:build scenarios

package scenarios

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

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

// prefer gives the scene a name for which SDKs try these brokers in this order. It must come
// before the name is used.
func (s *scene) prefer(addresses ...string) { s.name = harness.RankedName(s.name, addresses...) }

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
func scenes(t *testing.T) []*scene { return scenesOf(t, sdks) }

func scenesOf(t *testing.T, sdks []*sdk) (all []*scene) {
	for _, sdk := range sdks {
		all = append(all, newScene(t, sdk))
	}
	return all
}
