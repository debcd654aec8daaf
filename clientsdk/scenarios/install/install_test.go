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
	module  = "github.com/lockbroker/lockbroker"
	program = `package main

import (
	"context"
	"fmt"

	lockbroker "` + module + `/clientsdk/go"
)

func main() {
	client, err := lockbroker.New(lockbroker.Options{})
	if err != nil {
		panic(err)
	}
	defer client.Close()
	lease, err := client.Acquire(context.Background(), "installed")
	if err != nil {
		panic(err)
	}
	fmt.Println(client.Check(context.Background(), "installed", lease.Token()))
}
`
)

func TestEmptyProjectTakesALock(t *testing.T) {
	project := t.TempDir()
	environment := append(harness.Environ(), "GOWORK=off", "LOCKBROKER_ADDR="+harness.StartDev(t).Addr())
	run := func(name string, args ...string) string {
		t.Helper()
		cmd := exec.Command(name, args...)
		cmd.Dir, cmd.Env, cmd.Stderr = project, environment, os.Stderr
		output, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v", cmd, err)
		}
		return strings.TrimSpace(string(output))
	}
	if err := os.WriteFile(filepath.Join(project, "main.go"), []byte(program), 0o600); err != nil {
		t.Fatal(err)
	}

	// Go asks git for the module's own URL, and git reads the checkout instead.
	environment = append(environment, "GOPRIVATE="+module, "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+harness.RepoRoot()+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	run("go", "mod", "init", "example.com/project")
	run("go", "get", module+"@"+run("git", "-C", harness.RepoRoot(), "rev-parse", "HEAD"))
	if got := run("go", "run", "-mod=mod", "."); got != "true <nil>" {
		t.Errorf("checking its own token gave %q", got)
	}

	for linked := range strings.FieldsSeq(run("go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", ".")) {
		allowed := linked == module || linked == "example.com/project" ||
			strings.HasPrefix(linked, "google.golang.org/") || strings.HasPrefix(linked, "golang.org/x/")
		if !allowed {
			t.Errorf("the SDK links %s, and should link only gRPC and protobuf", linked)
		}
	}
}
