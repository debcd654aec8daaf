//go:build packages

package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockbroker/lockbroker/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	repository = "github.com/lockbroker/lockbroker"
	sdk        = repository + "/clientsdk/go"
	api        = repository + "/proto"

	userModule = "module example.com/project\n\ngo 1.24\n"
	userTest   = `package project

import (
	"testing"

	"` + sdk + `/lockbrokertest"
)

func TestLock(t *testing.T) {
	client := lockbrokertest.Start(t).Client
	lease, err := client.Acquire(t.Context(), "installed")
	if err != nil {
		t.Fatal(err)
	}
	defer lease.Release()
	if current, err := client.Check(t.Context(), "installed", lease.Token()); !current {
		t.Fatal(err)
	}
}
`
)

// project is a user's module, outside the checkout and on the oldest Go that the SDK allows.
type project struct {
	*testing.T
	dir         string
	environment []string
}

func newProject(t *testing.T) *project {
	p := &project{T: t, dir: t.TempDir()}
	path := filepath.Dir(harness.Binary(t)) + string(os.PathListSeparator) + os.Getenv("PATH")
	p.environment = append(harness.Environ(), "GOWORK=off", "GOTOOLCHAIN=go1.24.0", "GOROOT=", "PATH="+path)
	for name, content := range map[string]string{"go.mod": userModule, "lock_test.go": userTest} {
		harness.Must(t, os.WriteFile(filepath.Join(p.dir, name), []byte(content), 0o600))
	}
	return p
}

func (p *project) run(name string, args ...string) string {
	p.Helper()
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = p.dir, p.environment, os.Stderr
	output, err := cmd.Output()
	if err != nil {
		p.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (p *project) takesALockAndGainsOnlyGRPC() {
	p.run("go", "mod", "tidy")
	p.run("go", "test", "-count=1", ".")
	module, err := os.ReadFile(filepath.Join(p.dir, "go.mod"))
	harness.Must(p, err)
	if !strings.HasPrefix(string(module), userModule) || strings.Contains(string(module), "toolchain") {
		p.Errorf("the project has moved to another Go:\n%s", module)
	}
	for line := range strings.Lines(string(module)) {
		path, _, required := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "require "), " v")
		if required && path != sdk && path != api && !strings.HasPrefix(path, "google.golang.org/") && !strings.HasPrefix(path, "golang.org/x/") {
			p.Errorf("the SDK brings %s along, and should bring only gRPC and protobuf", path)
		}
	}
	if grpc := p.run("go", "list", "-m", "-f", "{{.Version}}", "google.golang.org/grpc"); !strings.HasPrefix(grpc, "v1.68.") {
		p.Errorf("the SDK needs gRPC %s, which is not what its README says", grpc)
	}
}

func TestFromACheckout(t *testing.T) {
	p := newProject(t)
	p.run("go", "mod", "edit", "-replace", sdk+"="+harness.RepoRoot()+"/clientsdk/go", "-replace", api+"="+harness.RepoRoot()+"/proto")
	p.takesALockAndGainsOnlyGRPC()
}

// If only this one fails to compile, the SDK uses more of the API than it requires: run make pin-api.
func TestFromGit(t *testing.T) {
	p := newProject(t)
	// Go asks git for the module's own URL, and git reads the checkout instead.
	p.environment = append(p.environment, "GOPRIVATE="+repository, "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+harness.RepoRoot()+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+repository)
	p.run("go", "get", sdk+"@"+p.run("git", "-C", harness.RepoRoot(), "rev-parse", "HEAD"))
	p.takesALockAndGainsOnlyGRPC()
}
