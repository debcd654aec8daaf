package harness

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

// RepoRoot is the directory of the checkout that this code was built from.
func RepoRoot() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Prepare runs a command in the checkout and returns its trimmed standard output. It is for whatever
// compiles or fetches, and has no time limit, since a cold cache on a busy machine can outlast any.
func Prepare(name string, args ...string) (string, error) {
	cmd := exec.Command(name, args...)
	cmd.Dir = RepoRoot()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// Program returns the path of a program such as nginx, and installs it if it is missing.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := Prepare("scripts/need.sh", name)
	Must(t, err)
	return path
}

// Grpcurl returns the path of grpcurl, at the version pinned in tools/.
func Grpcurl(t testing.TB) string {
	t.Helper()
	path, err := grpcurl()
	Must(t, err)
	return path
}

var grpcurl = sync.OnceValues(func() (string, error) { return GoTool("grpcurl", "grpcurl") })

// GoTool builds the tool that tools/dir/go.mod pins, and returns its path.
func GoTool(dir, tool string) (string, error) {
	return Prepare("go", "tool", "-n", "-modfile="+filepath.Join("tools", dir, "go.mod"), tool)
}

// Binary returns the path of a lockbroker binary built from the checkout.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := BuildBinary()
	Must(t, err)
	return path
}

// BuildBinary builds lockbroker once per process, with the race detector if
// this process has it, and returns its path.
func BuildBinary() (string, error) { return binary() }

var binary = sync.OnceValues(func() (string, error) { return BuildProgram("./cmd/lockbroker") })

// BuildProgram builds any main package of the checkout in that way. The file lasts until Shutdown.
func BuildProgram(pkg string) (string, error) {
	dir, err := os.MkdirTemp("", "lockbroker-bin-")
	if err != nil {
		return "", err
	}
	onShutdown(func() { _ = os.RemoveAll(dir) })
	dependOnSources()
	path := filepath.Join(dir, filepath.Base(pkg))
	// Without debug information, linking takes half the time.
	_, err = Prepare("go", "build", fmt.Sprintf("-race=%t", raceEnabled()), "-buildvcs=false", "-ldflags=-w", "-o", path, pkg)
	return path, err
}

// dependOnSources lists the binary's source directories. go test notices that,
// and so does not reuse a cached result once they have changed.
func dependOnSources() {
	for _, dir := range []string{"cmd", "server", "lockengine", "clientsdk/go", "proto"} {
		_ = filepath.WalkDir(filepath.Join(RepoRoot(), dir), func(string, fs.DirEntry, error) error { return nil })
	}
}

func raceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
