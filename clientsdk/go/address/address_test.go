package address_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/lockbroker/lockbroker/clientsdk/go/address"
)

var good = []struct {
	text, want string
	local      bool
}{
	{"127.0.0.1:5625", "127.0.0.1:5625", true},
	{" LocalHost:05625\r\n", "localhost:5625", true},
	{"[::1]:1", "[::1]:1", true},
	{"[::ffff:127.0.0.2]:1", "[::ffff:127.0.0.2]:1", true},
	{"[fe80::1%eth0]:1", "[fe80::1%eth0]:1", false},
	{"0.0.0.0:1", "0.0.0.0:1", false},
	{"localhost.example.com:1", "localhost.example.com:1", false},
	{"127.0.0.1.example.com:1", "127.0.0.1.example.com:1", false},
	{"unix:80", "unix:80", false},
	{"unix:///run/Lock broker.sock", "unix:///run/Lock broker.sock", true},
	{"UNIX:/run/a.sock", "unix:///run/a.sock", true},
}

func TestParse(t *testing.T) {
	for _, c := range good {
		a, err := address.Parse(c.text)
		if err != nil || a.String() != c.want || a.IsLocal() != c.local {
			t.Errorf("Parse(%q) = %v (local %v), %v", c.text, a, a.IsLocal(), err)
		}
	}
}

func TestParseErrors(t *testing.T) {
	for text, want := range map[string]string{
		"":              "it is empty; write host:port or unix:///path",
		"broker":        "the port is missing; write host:port",
		"broker:":       "the port is missing; write host:port",
		"[::1]":         "the port is missing; write host:port",
		":5625":         "the host is missing; write host:port",
		"broker:0":      "the port must be a number from 1 to 65535",
		"broker:65536":  "the port must be a number from 1 to 65535",
		"broker:http":   "the port must be a number from 1 to 65535",
		"::1:5625":      "it has too many colons; an IPv6 host needs brackets, as in [::1]:5625",
		"a:1,b:2":       "only one address is allowed here",
		"a b:1":         `"a b" is neither a host name nor an IP address`,
		"http://a:1":    `the scheme "http" is not supported; write host:port or unix:///path`,
		"/run/a.sock":   "a socket is written as unix:///path",
		"unix://a.sock": "the socket's path must be absolute, as in unix:///run/lockbroker.sock",
		"unix:///run/":  "the socket's path names a directory",
		"unix:///a\x00": "the socket's path has a control character",

		"unix:///" + strings.Repeat("x", 107): "the socket's path has 108 bytes, and the limit is 107",
	} {
		want = fmt.Sprintf("address %q: %s", text, want)
		if _, err := address.Parse(text); err == nil || err.Error() != want {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}

func TestParseListen(t *testing.T) {
	for text, local := range map[string]bool{":0": false, ":5625": false, "127.0.0.1:0": true} {
		if a, err := address.ParseListen(text); err != nil || a.Target != text || a.IsLocal() != local {
			t.Errorf("ParseListen(%q) = %v (local %v), %v", text, a, a.IsLocal(), err)
		}
	}
}

func TestParseList(t *testing.T) {
	list, err := address.ParseList(" a:1, unix:///s ,A:1,\n")
	if got := fmt.Sprint(list); err != nil || got != "[a:1 unix:///s]" {
		t.Errorf("got %s, %v", got, err)
	}
	for _, text := range []string{"", " , ", "a:1,b"} {
		if list, err := address.ParseList(text); err == nil {
			t.Errorf("ParseList(%q) = %v", text, list)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range good {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		a, err := address.ParseListen(text)
		if err != nil {
			if _, err := address.Parse(text); err == nil {
				t.Fatalf("%q can be connected to but not listened on", text)
			}
			return
		}
		if again, err := address.ParseListen(a.String()); err != nil || again != a {
			t.Fatalf("%q became %q, and then %q, %v", text, a, again, err)
		}
		if _, _, err := net.SplitHostPort(a.Target); err != nil && !a.IsUnix() {
			t.Fatalf("%q became %q: %v", text, a, err)
		}
	})
}
