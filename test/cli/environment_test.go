package cli_test

import (
	"strings"
	"testing"

	"github.com/lockbroker/lockbroker/test/harness"
)

// systemd and Docker keep much of a line that a shell would drop.
func TestSlipsInAnEnvFileStopTheStart(t *testing.T) {
	t.Parallel()
	nowhere := harness.FreeAddr()
	u := newUser(t, "").with("LOCKBROKER_ZOOKEEPER="+nowhere, "LOCKBROKER_LISTEN=127.0.0.1:0")
	for setting, cause := range map[string]string{
		"LOCKBROKER_ROOT=/lockbroker # prod":             "comment",
		"LOCKBROKER_ROOT=/lockbroker\t# prod":            "comment",
		"LOCKBROKER_ROOT=/lockbroker#prod":               `'#'`,
		"LOCKBROKER_ROOT=/lockbroker;":                   `';'`,
		"LOCKBROKER_ROOT=/lockbroker\u200b":              `'\u200b'`,
		"LOCKBROKER_ROOT=/locks/$STAGE":                  `'$'`,
		"LOCKBROKER_ROOT=/lockbroker LOCKBROKER_PPROF=1": `' '`,
		`LOCKBROKER_ROOT="/lockbroker"`:                  "quotes",
		"LOCKBROKER_ZOOKEEPER=" + nowhere + "/a # prod":  "comment",
		"LOCKBROKER_ZOOKEEPER=" + nowhere + "/a b":       `' '`,
		"LOCKBROKER_SHARE=a/=/x b/=/y":                   "commas",
		"LOCKBROKER_SHARE=a/=/x;b/=/y":                   "commas",
		"LOCKBROKER_SHARE='a/=/x'":                       "quotes",
		"LOCKBROKER_SHARE=“a/=/x”":                       "quotes",
		"LOCKBROKER_SHARE=[a/=/x, b/=/y]":                `'['`,
		"LOCKBROKER_SHARE=a/*=/x":                        `'*'`,
		"LOCKBROKER_LISTEN=unix:///tmp/x.sock # local":   "comment",
		"LOCKBROKER_SHARES=a/=/x":                        `"LOCKBROKER_SHARES"`,
		"\ufeffLOCKBROKER_ROOT=/other":                   `"\ufeffLOCKBROKER_ROOT"`,
		"lockbroker_root=/other":                         `"lockbroker_root"`,
	} {
		variable, _, _ := strings.Cut(setting, "=")
		refusal := u.with(setting).start("serve").exits(64)
		refusal.complained(cause)
		refusal.complained(strings.TrimPrefix(variable, "\ufeff"))
	}
	u.start("serve --share", "a/=/x b/=/y").exits(64).complained("commas")
}

func TestFirstLogLineSaysWhereLocksLive(t *testing.T) {
	t.Parallel()
	one, two := harness.FreeAddr(), harness.FreeAddr()
	u := newUser(t, "").with("LOCKBROKER_ZOOKEEPER= "+one+", "+two+"/apps\r", "LOCKBROKER_SHARE=a/ = /x, b/=/y/, ", "LOCKBROKER_ROOT=/a # b")
	// A flag is taken as it is.
	broker := u.start("serve --listen 127.0.0.1:0 --log-format json --root", "/our locks").prints("listening")
	line, _, _ := strings.Cut(broker.Stderr(), "\n")
	first := decode[struct {
		ZooKeeper, Shares []string
		Root              string
	}](t, line)
	harness.Equal(t, "the ensemble", strings.Join(first.ZooKeeper, " "), one+" "+two)
	harness.Equal(t, "the root", first.Root, "/apps/our locks")
	harness.Equal(t, "the shares", strings.Join(first.Shares, " "), "a/=/apps/x b/=/apps/y")
}

func TestFreeTextInAVariableStaysAsItIs(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.with(`LOCKBROKER_OWNER=build #7`, `LOCKBROKER_CAMPAIGN="a"`).hold("x")
	holder := u.inspect("x").Holders[0]
	harness.Equal(t, "the owner and the value", holder.Owner+holder.Value, `build #7"a"`)
}
