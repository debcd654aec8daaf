//go:build packages

package deploy

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/lockbroker/lockbroker/test/harness"
)

// run waits for as long as it takes, since a first build is slow.
func run(t *testing.T, dir string, env []string, argv ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	command.Dir, command.Env = dir, append(harness.Environ(), env...)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return strings.TrimSpace(string(output))
}

func isStatic(t *testing.T, path string) {
	if runtime.GOOS != "linux" {
		return
	}
	binary, err := elf.Open(path)
	must(t, err)
	defer binary.Close()
	if slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the binary needs a dynamic linker")
	}
}

// The builds are not parallel: the second reuses what the first compiled, and neither starves a lease.
func TestDockerfileBuildsAStaticBinaryFromWhatItCopies(t *testing.T) {
	dockerfile, dir := strings.ReplaceAll(read(t, "deploy/Dockerfile"), "\\\n", ""), t.TempDir()
	if image := find(t, dockerfile, `golang:(\S+)`); !strings.Contains(read(t, "go.mod"), "\ngo "+image) {
		t.Errorf("golang:%s is not the Go of go.mod", image)
	}
	for _, line := range findAll(dockerfile, `(?m)^COPY ([^-].*)`) {
		words := strings.Fields(line)
		for _, source := range words[:len(words)-1] {
			if destination := words[len(words)-1]; strings.HasSuffix(destination, "/") {
				write(t, filepath.Join(dir, destination), source, read(t, source))
			} else {
				must(t, os.CopyFS(filepath.Join(dir, destination), os.DirFS(filepath.Join(harness.RepoRoot(), source))))
			}
		}
	}
	arguments := []string{"TARGETOS=" + runtime.GOOS, "TARGETARCH=" + runtime.GOARCH, "VERSION=1.2.3"}
	run(t, dir, arguments, "sh", "-c", find(t, dockerfile, `(?m)^RUN(?: +--mount=\S+)* (.*)`))

	binary := filepath.Join(dir, find(t, dockerfile, `(?m)^COPY --from=build /src/(\S+) `+imageProgram(t)+`$`))
	isStatic(t, binary)
	if version := run(t, dir, nil, binary, "--version"); version != "lockbroker 1.2.3" {
		t.Errorf("--version prints %q", version)
	}
}

func TestGoreleaserBuildsAStaticBinaryWithItsVersion(t *testing.T) {
	dir := t.TempDir()
	// Another output directory leaves a real release in dist/ alone.
	config := write(t, dir, "goreleaser.yaml", strings.Replace(read(t, ".goreleaser.yaml"), "dist: dist/binaries", "dist: "+dir+"/dist", 1))
	binary := filepath.Join(dir, "lockbroker")
	run(t, harness.RepoRoot(), []string{"VERSION=1.2.3"},
		harness.Program(t, "goreleaser"), "build", "--config", config, "--snapshot", "--single-target", "--output", binary)
	isStatic(t, binary)
	if version := run(t, dir, nil, binary, "--version"); version != "lockbroker 1.2.3" {
		t.Errorf("--version prints %q", version)
	}
}
