package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestOutputIsAsDocumented(t *testing.T) {
	var out strings.Builder
	options := lockbroker.Options{Address: harness.StartDev(t).Addr(), IgnoreEnvironment: true}
	if err := run(t.Context(), options, &out); err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(filepath.Join(harness.RepoRoot(), "docs", "fencing.md"))
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(page), "```text\n"+out.String()+"```") {
		t.Errorf("docs/fencing.md does not show this output:\n%s", &out)
	}
}
