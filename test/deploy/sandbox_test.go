package deploy

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/lockbroker/lockbroker/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// exampleEnsemble is how every file names ZooKeeper.
const exampleEnsemble = "zookeeper-1:2181,zookeeper-2:2181,zookeeper-3:2181"

// sandbox stands in for one container or host, by translating its paths and ports.
type sandbox struct {
	t            *testing.T
	replacements []string
}

// newSandbox has the binary at program. A listener on every interface stays one, because the broker
// is stricter about those.
func newSandbox(t *testing.T, program, zookeeper string) *sandbox {
	s := &sandbox{t: t, replacements: []string{program, harness.Binary(t), exampleEnsemble, zookeeper}}
	for _, port := range []string{"5625", "5626", "5627"} {
		_, free, err := net.SplitHostPort(harness.FreeAddr())
		must(t, err)
		s.replacements = append(s.replacements, ":"+port, ":"+free)
	}
	return s
}

// ownZooKeeper is a chroot that no other test uses.
func ownZooKeeper(t *testing.T) string {
	return harness.SharedZooKeeper(t).Addr() + harness.UniqueRoot(t)
}

// mount makes an empty directory appear at path.
func (s *sandbox) mount(path string) string {
	dir, err := os.MkdirTemp("", "mount") // t.TempDir can be too long for a socket
	must(s.t, err)
	s.t.Cleanup(func() { _ = os.RemoveAll(dir) })
	s.replacements = append(s.replacements, path+"/", dir+"/")
	return dir
}

func (s *sandbox) local(text string) string {
	return strings.NewReplacer(s.replacements...).Replace(text)
}

func (s *sandbox) addr(port string) string { return s.local("127.0.0.1:" + port) }

func (s *sandbox) start(argv []string, env ...string) *harness.Process {
	s.t.Helper()
	command := harness.Command{Path: s.local(argv[0])}
	if command.Path == argv[0] {
		s.t.Fatalf("%s is not installed there", argv[0])
	}
	for _, arg := range argv[1:] {
		command.Args = append(command.Args, s.local(arg))
	}
	for _, variable := range env {
		command.Env = append(command.Env, s.local(variable))
	}
	return harness.StartProcess(s.t, command)
}

func (s *sandbox) succeeds(argv []string) bool { return exitCode(s.t, s.start(argv)) == 0 }

func exitCode(t *testing.T, p *harness.Process) int {
	t.Helper()
	code, err := p.Wait()
	must(t, err)
	return code
}

// stopsCleanly sends what Docker, Kubernetes and systemd send.
func stopsCleanly(t *testing.T, broker *harness.Process) {
	t.Helper()
	if code, err := broker.Terminate(); code != 0 || err != nil {
		t.Fatalf("after SIGTERM the broker's exit was %d, %v", code, err)
	}
}

// imageProgram is the image's entry point.
func imageProgram(t *testing.T) string {
	var argv []string
	must(t, json.Unmarshal([]byte(find(t, read(t, "deploy/Dockerfile"), `(?m)^ENTRYPOINT (.*)`)), &argv))
	return only(t, argv)
}

// read takes a path in the checkout.
func read(t *testing.T, path string) string {
	t.Helper()
	return contents(t, filepath.Join(harness.RepoRoot(), path))
}

func contents(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func readYAML[T any](t *testing.T, path string) (value T) {
	t.Helper()
	must(t, yaml.Unmarshal([]byte(read(t, path)), &value))
	return value
}

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// findAll returns the first group of every match.
func findAll(text, pattern string) (groups []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

func find(t *testing.T, text, pattern string) string {
	t.Helper()
	return only(t, findAll(text, pattern))
}

func only[T any](t *testing.T, all []T) T {
	t.Helper()
	if len(all) != 1 {
		t.Fatalf("expected exactly one, got %v", all)
	}
	return all[0]
}

var must = harness.Must
