package harness

import (
	"os"
	"slices"
	"sync"
	"testing"
)

var atExit struct {
	sync.Mutex
	funcs []func()
}

// Main is the body of TestMain in a package that uses the harness.
func Main(m *testing.M) {
	code := m.Run()
	Shutdown()
	os.Exit(code)
}

// Shutdown removes what outlives a single test: the shared ZooKeeper and the
// built binary.
func Shutdown() {
	atExit.Lock()
	defer atExit.Unlock()
	for _, f := range slices.Backward(atExit.funcs) {
		f()
	}
	atExit.funcs = nil
}

func onShutdown(f func()) {
	atExit.Lock()
	defer atExit.Unlock()
	atExit.funcs = append(atExit.funcs, f)
}
