package cli_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockbroker/lockbroker/test/harness"
)

func TestInstalledBinaryWorksOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	u := user{t: t, dir: t.TempDir()}
	u.binary = filepath.Join(u.dir, "lockbroker")
	_, err := harness.Prepare("env", "GOBIN="+u.dir, "go", "install", "./cmd/lockbroker")
	must(t, err)

	dev := u.start("dev --listen 127.0.0.1:0").prints("\n")
	addr := strings.TrimPrefix(dev.Stdout(), "listening on ")
	u.run("--addr "+addr+" x", `[ $LOCKBROKER_FENCING_TOKEN -gt 0 ] && echo held`).exits(0).printed("held\n")
}
