package zkstore

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestParseConnectString(t *testing.T) {
	for input, want := range map[string]string{
		"zk":                      "zk:2181",
		" a:1, b ,c:3, \r\n":      "a:1,b:2181,c:3", //nolint:gocritic // the spaces are the point
		"a:1,b:2/apps/locks/":     "a:1,b:2/apps/locks",
		"a/":                      "a:2181",
		"[::1],[fe80::1%eth0]:22": "[::1]:2181,[fe80::1%eth0]:22",
	} {
		servers, chroot, err := ParseConnectString(input)
		if got := strings.Join(servers, ",") + chroot; err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", input, got, err, want)
		}
	}
	for input, want := range map[string]string{
		"":              "no ZooKeeper server",
		"/chroot":       "no ZooKeeper server",
		"zk://a":        "no scheme",
		"a:0":           "1 to 65535",
		"a:65536":       "1 to 65535",
		"a:":            "1 to 65535",
		":2181":         "is not host",
		"::1":           "[IPv6]",
		"a b":           "is not host",
		"a/x,b/x":       "chroot once",
		"a/x//y":        `segment ""`,
		"a/x/..":        `segment ".."`,
		"me:hunter2@zk": "credentials",
	} {
		_, _, err := ParseConnectString(input)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want an error with %q", input, err, want)
		}
	}
}

func FuzzParseConnectString(f *testing.F) {
	for _, seed := range []string{"a", "a:1, b:2/x/y/", "[::1]:2181", "a//", ",", "a/x /"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		servers, chroot, err := ParseConnectString(input)
		if err != nil {
			return
		}
		if _, err := New(Config{Servers: servers, SessionTimeout: time.Second}); err != nil {
			t.Fatalf("New refuses %q: %v", servers, err)
		}
		again, againChroot, err := ParseConnectString(strings.Join(servers, ",") + chroot + "/")
		if err != nil || !slices.Equal(again, servers) || againChroot != chroot {
			t.Fatalf("%q, %q reads back as %q, %q, %v", servers, chroot, again, againChroot, err)
		}
	})
}

func TestNewRefusesBadConfig(t *testing.T) {
	for want, config := range map[string]Config{
		"no ZooKeeper server": {SessionTimeout: time.Second},
		"session timeout":     {Servers: []string{"a"}},
		"USER:PASSWORD":       {Servers: []string{"a"}, SessionTimeout: time.Second, Digest: "hunter2"},
	} {
		if _, err := New(config); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
