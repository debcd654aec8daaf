package address_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/lockbroker/lockbroker/clientsdk/go/address"
)

// read decodes a file of the cases that all SDKs share.
func read[Cases any](t testing.TB, name string) (cases Cases) {
	data, err := os.ReadFile("../../testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&cases); err != nil {
		t.Fatal(err)
	}
	return cases
}

type addressCases struct {
	One []struct {
		Text, Clean string
		Local       bool
	}
	Lists []struct {
		Text  string
		Clean []string
	}
	Errors []struct{ Text, Message string }
}

func TestParseList(t *testing.T) {
	cases := read[addressCases](t, "addresses.json")
	for _, c := range cases.One {
		if list, err := address.ParseList(c.Text); len(list) != 1 || list[0].String() != c.Clean || list[0].IsLocal() != c.Local {
			t.Errorf("%v: got %v, %v", c, list, err)
		}
	}
	for _, c := range cases.Lists {
		if list, err := address.ParseList(c.Text); fmt.Sprintf("%q", list) != fmt.Sprintf("%q", c.Clean) {
			t.Errorf("%q: got %q, %v", c, list, err)
		}
	}
	for _, c := range cases.Errors {
		if _, err := address.ParseList(c.Text); err == nil || !strings.Contains(err.Error(), c.Message) {
			t.Errorf("%q: got %v", c, err)
		}
	}
}

func TestParseTakesExactlyOne(t *testing.T) {
	for text, want := range map[string]string{
		"":        "it is empty; write host:port or unix:///path",
		"a:1,b:2": "only one address is allowed here",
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

func FuzzParse(f *testing.F) {
	for _, c := range read[addressCases](f, "addresses.json").One {
		f.Add(c.Text)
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
