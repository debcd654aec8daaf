package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/lockbroker/lockbroker/test/harness"
)

func page(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(harness.RepoRoot(), path))
	must(t, err)
	return string(text)
}

// recipe returns the one example under a heading of docs/recipes.md.
func recipe(t *testing.T, heading string) string {
	t.Helper()
	_, section, _ := strings.Cut(page(t, "docs/recipes.md"), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	examples := regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(section, -1)
	harness.Equal(t, "the number of examples under "+heading, len(examples), 1)
	return examples[0][1]
}

// onThreeHosts starts a short job once through each of three brokers, and kills the first after its turn.
func onThreeHosts(t *testing.T, start func(u user) process) (skipped []process) {
	zookeeper, root := harness.SharedZooKeeper(t).Addr(), harness.UniqueRoot(t)
	u := newUser(t, "")
	u.write("backup.sh", "#!/bin/sh\nsleep 0.1; echo ran >>runs\n", 0o700)
	for range 3 {
		broker := harness.StartServe(t, zookeeper, root)
		skipped = append(skipped, start(u.with("LOCKBROKER_ADDR="+broker.Addr())).exits(0))
		broker.Kill()
	}
	harness.Equal(t, "the runs", u.read("runs"), "ran\n")
	return skipped[1:]
}

func TestTheReadmesJobRunsOnce(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	job := regexp.MustCompile(`(?m)^bin/(lockbroker run .*)$`).FindStringSubmatch(page(t, "README.md"))[1]
	u.shell(job).exits(0).printed("only one of us runs this\n")
	u.shell(job).exits(75).printed("")
}

func TestCronRecipe(t *testing.T) {
	t.Parallel()
	job := regexp.MustCompile(`(?m)^(?:[\d*]+ ){5}(.*)$`).FindStringSubmatch(recipe(t, "Cron on several hosts"))[1]
	for _, skipped := range onThreeHosts(t, func(u user) process { return u.shell(job) }) {
		harness.Equal(t, "what cron would mail", skipped.Stdout()+skipped.Stderr(), "")
	}
}

func TestCronJobRecipe(t *testing.T) {
	t.Parallel()
	var cronJob struct {
		Spec struct {
			JobTemplate struct {
				Spec struct {
					Template struct {
						Spec struct {
							Containers []struct{ Command, Args []string }
						}
					}
				}
			} `yaml:"jobTemplate"`
		}
	}
	must(t, yaml.Unmarshal([]byte(recipe(t, "A Kubernetes CronJob")), &cronJob))
	container := cronJob.Spec.JobTemplate.Spec.Template.Spec.Containers[0]
	onThreeHosts(t, func(u user) process {
		return u.startProgram("env", slices.Concat(container.Command, container.Args)...)
	})
}

func TestCIRecipe(t *testing.T) {
	t.Parallel()
	var steps []struct{ If, Run string }
	must(t, yaml.Unmarshal([]byte(recipe(t, "CI steps")), &steps))
	u, broker := withBroker(t)
	u = u.with("RUNNER_TEMP="+u.dir, "GITHUB_ENV=env", "GITHUB_RUN_ID=7")
	const underTheLock = "#!/bin/sh -e\nlockbroker check deploy/production $FENCING_TOKEN >>checks\n"
	u.write("deploy.sh", underTheLock, 0o700)
	for _, migration := range []string{"exit 1", "exit 0"} {
		u.write("migrate.sh", underTheLock+migration, 0o700)
		failed := false
		for i, step := range steps {
			if i == len(steps)-1 {
				restart(t, broker)
			}
			if !failed || strings.HasPrefix(step.If, "always()") {
				code, err := u.with(strings.Fields(u.read("env"))...).startProgram("bash", "-e", "-c", step.Run).Wait()
				must(t, err)
				failed = failed || code != 0
			}
		}
		harness.Equal(t, "whether the pipeline failed", failed, migration == "exit 1")
		u.run("-n deploy/production", "true").exits(0)
	}
	harness.Equal(t, "the steps that ran under the lock", u.read("checks"), strings.Repeat("current\n", 3))
}

// It is not parallel, as it compiles. The fencing example's module has a database driver.
func TestGoRecipes(t *testing.T) {
	u, _ := withBroker(t)
	source := page(t, "test/cli/testdata/recipes.go")
	for _, heading := range []string{"From a Redis lock", "From Postgres advisory locks", "From a Kubernetes Lease"} {
		source += recipe(t, heading)
	}
	u.write("main.go", source, 0o600)
	module := filepath.Join(harness.RepoRoot(), "clientsdk/go/examples/fencing")
	overlay, err := json.Marshal(map[string]any{"Replace": map[string]string{module + "/recipes/main.go": u.dir + "/main.go"}})
	must(t, err)
	_, err = harness.Prepare("go", "build", "-C", module, "-race", "-overlay", harness.TempFile(t, string(overlay)), "-o", u.dir, "./recipes")
	must(t, err)
	u.shell("./recipes").exits(0).printed(`a rival is busy
a revoked charge is lost
balance 1 fenced off: false
balance 2 fenced off: false
balance 2 fenced off: true
pod-1 leads
pod-1 leads
context canceled
`)
}

// make test-java-package runs that application.
func TestShedLockRecipeIsInTheSpringApplication(t *testing.T) {
	t.Parallel()
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	application := page(t, "clientsdk/java/packaging/spring/src/main/java/jobs/Jobs.java")
	if bean := words(recipe(t, "From ShedLock")); !strings.Contains(words(application), bean) {
		t.Errorf("the application lacks %s", bean)
	}
}

func TestCurlRecipe(t *testing.T) {
	t.Parallel()
	u, broker := withBroker(t, "--http-listen", "127.0.0.1:0")
	tools := filepath.Dir(harness.Program(t, "curl")) + ":" + filepath.Dir(harness.Program(t, "jq"))
	u = u.with("LOCKBROKER_URL=http://"+broker.HTTPAddr(), "TOOLS="+tools)
	const script = "PATH=$PATH:$TOOLS ./recipe"
	u.write("recipe", recipe(t, "curl"), 0o700)
	u.write("export.sh", "#!/bin/sh\nlockbroker check jobs/export $FENCING_TOKEN; exit 3", 0o700)
	u.shell(script).exits(3).printed("current\n")
	u.hold("-n jobs/export")
	u.shell(script).exits(22).printed("").complained("409")
}
