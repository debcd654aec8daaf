package admin

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lockbroker/lockbroker/test/harness"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(harness.RepoRoot(), path))
	must(t, err)
	return string(content)
}

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	cmd := exec.Command(harness.Program(t, "promtool"), args...)
	cmd.Dir, cmd.Stdin = filepath.Join(harness.RepoRoot(), "deploy", "monitoring"), strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}

func matches(t *testing.T, pattern, text string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return found
}

func TestAlertsAreTestedAndExplained(t *testing.T) {
	t.Parallel()
	promtool(t, "", "check", "rules", "--lint-fatal", "alerts.yml")
	promtool(t, "", "test", "rules", "alerts_test.yml")
	tests, manual := readFile(t, "deploy/monitoring/alerts_test.yml"), readFile(t, "docs/monitoring.md")
	for _, alert := range matches(t, `- alert: (\w+)`, readFile(t, "deploy/monitoring/alerts.yml")) {
		harness.Equal(t, "a test of "+alert, strings.Contains(tests, "alertname: "+alert+"\n"), true)
		harness.Equal(t, "an explanation of "+alert, strings.Contains(manual, "`"+alert+"`"), true)
	}
}

func TestMetricsAreWellNamedAndExplained(t *testing.T) {
	t.Parallel()
	exported, manual := startDev(t).get("/metrics").body, readFile(t, "docs/monitoring.md")
	promtool(t, exported, "check", "metrics")
	for _, name := range matches(t, `# TYPE (lockbroker_\w+)`, exported) {
		harness.Equal(t, "an explanation of "+name, strings.Contains(manual, "`"+name+"`"), true)
	}
	for _, name := range matches(t, "`(lockbroker_\\w+)`", manual) {
		harness.Equal(t, "the export of "+name, strings.Contains(exported, "# TYPE "+name+" "), true)
	}
}

// Prometheus's own engine runs each query on a real broker's series, and each must find something.
func TestDashboardAndAlertsQueryWhatIsExported(t *testing.T) {
	t.Parallel()
	type object = map[string]any
	var series, checks []object
	for name := range startDev(t).scrape() {
		name, labels, _ := strings.Cut(strings.TrimSuffix(name, "}"), "{")
		for _, instance := range []string{"a", "b"} {
			series = append(series, object{"series": fmt.Sprintf(`%s{job="locks",instance=%q,%s}`, name, instance, labels), "values": "1+1x5"})
		}
	}

	dashboard := readFile(t, "deploy/monitoring/dashboard.json")
	harness.Equal(t, "the validity of the dashboard's JSON", json.Valid([]byte(dashboard)), true)
	var queries []string
	for _, quoted := range matches(t, `"expr": ("(?:[^"\\]|\\.)*")`, dashboard) {
		var query string
		must(t, json.Unmarshal([]byte(quoted), &query))
		queries = append(queries, query)
		for _, legend := range regexp.MustCompile(`sum by \((?:le, )?(\w+)\)`).FindAllStringSubmatch(query, -1) {
			if legend[1] != "le" { // grouping by a label that is not there would give one series
				queries = append(queries, "count("+query+") > 1")
			}
		}
	}
	// An alert finds nothing in a healthy broker, so its selectors are tried, and its tests' inputs.
	for _, file := range []string{"alerts.yml", "alerts_test.yml"} {
		queries = append(queries, matches(t, `(lockbroker_\w+(?:\{[^}]*\})?)`, readFile(t, "deploy/monitoring/"+file))...)
	}
	queries = append(queries, matches(t, `label_values\((\w+)`, dashboard)...)
	variables := strings.NewReplacer("$job", "locks", "$instance", "a", "$__rate_interval", "5m", "$__range", "5m")
	for _, query := range queries {
		checks = append(checks, object{
			"expr": "count(" + variables.Replace(query) + ") > bool 0", "eval_time": "5m", "exp_samples": []object{{"labels": "{}", "value": 1}},
		})
	}
	suite, err := json.Marshal(object{"tests": []object{{"interval": "1m", "input_series": series, "promql_expr_test": checks}}})
	must(t, err)
	promtool(t, "", "test", "rules", harness.TempFile(t, string(suite)))
}
