package yourtest

import (
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/lockbroker/lockbroker/test/harness"
)

// TestMain puts this checkout's lockbroker on PATH. With one installed, you need none of this.
func TestMain(m *testing.M) {
	binary, err := harness.BuildBinary()
	if err != nil {
		log.Fatal(err)
	}
	if err := os.Setenv("PATH", filepath.Dir(binary)); err != nil {
		log.Fatal(err)
	}
	harness.Main(m)
}
