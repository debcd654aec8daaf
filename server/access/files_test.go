package access

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func TestRulesAsPeopleWriteThem(t *testing.T) {
	for name, text := range map[string]string{
		"plain":   "- identity: billing\n  allow: [acquire, read]\n  prefix: billing/\n",
		"Windows": "\ufeff- identity: billing\r\n  allow: [acquire, read]\r\n  prefix: billing/\r\n",
		"loose":   "# who may do what\n---\n- identity: billing \n  allow: Acquire , READ\n  prefix: 'billing/'",
		"lists":   "- identity: [billing, 'Acme, Inc.']\n  allow: [acquire, read]\n  prefix:\n    - other/\n    - billing/\n",
		"JSON":    `[{"identity": "*", "allow": ["acquire", "read"], "prefix": "billing/"}]`,
	} {
		parsed, err := parseRules([]byte(text))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		may := func(action Action, name string) bool {
			return parsed.allow("billing", action, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		}
		if !may(Acquire, "billing/1") || !may(Read, "billing/") || may(Revoke, "billing/1") || may(Read, "billing") || may(Monitor, "") {
			t.Errorf("%s: read as %v", name, parsed)
		}
	}
}

func TestMistakesInRulesNameThePlace(t *testing.T) {
	const good = "- {identity: a, allow: [read], prefix: a}\n"
	for text, want := range map[string]string{
		"":                                      "no rule",
		good + "- {identity: b, allow: [read]}": "rule 2, line 2: prefix",
		good + "- {identity: b, allow: [read], prefix: }":         "rule 2, line 2: prefix",
		good + "- {identity: b, allow: [read], prefix: []}":       "rule 2, line 2: prefix",
		good + "- {identity: b, allow: [read], prefix: [a, ~]}":   "rule 2, line 2: prefix",
		good + "- identity: a, b\n  allow: monitor":               "line 3: identity: \"a, b\" looks like several",
		good + "- identity: 'a; b'\n  allow: monitor":             "looks like several",
		good + "- identity:\n  - a, b\n  allow: monitor":          "looks like several",
		good + "- identity: “b”\n  allow: monitor":                "straight quotes",
		good + "- identity: CN=b\n  allow: monitor":               "common name alone",
		good + "- identity: b\u200b\n  allow: monitor":            "invisible",
		good + "- identity: b\n  allow: read\n  prefix: a/, b/":   "line 4: prefix: \"a/, b/\" looks like several",
		good + "- identity: b\n  allow: read\n  prefix: a/ b/":    "looks like several",
		good + "- identity: b\n  allow: read\n  prefix: ‘’":       "straight quotes",
		good + "- identity: b\n  allow: read\n  prefix: a/\u00a0": "invisible",
		good + "- identity: b\n  allow: read\n  prefix: a/*/b":    "not a pattern",
		good + "- {identity: b, allow: [read], prefix: b/*}":      `write "b/"`,
		good + "- {identity: b*, allow: [read], prefix: b}":       "rule 2, line 2: identity",
		good + "- {allow: [read], prefix: b}":                     "rule 2, line 2: identity",
		good + "- {identity: b, allow: [], prefix: b}":            "rule 2, line 2: allow",
		good + "- {identity: b, prefix: b}":                       "rule 2, line 2: allow",
		good + "- {identity: b, deny: [read], prefix: b}":         "line 2: field deny",
		good + "- {identity: b, identity: c, allow: [monitor]}":   "line 2",
		good + "---\n" + good:                                     "second document",
		"identity: a\n":                                           "line 1",
	} {
		if _, err := parseRules([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRuleForAnIdentityWithNoTokenIsWarnedOf(t *testing.T) {
	core, logged := observer.New(zap.WarnLevel)
	_, err := New(Config{
		TokensFile: write(t, filepath.Join(t.TempDir(), "tokens"), "billing 0123456789abcdef"),
		RulesFile:  write(t, filepath.Join(t.TempDir(), "rules"), `- {identity: [billing, Billing, "*"], allow: [read, acquire], prefix: a}`),
		Logger:     zap.New(core),
	})
	if all := logged.All(); err != nil || len(all) != 1 || all[0].ContextMap()["identity"] != "Billing" {
		t.Errorf("got %v, and the warnings %v", err, all)
	}
}

func TestHalfWrittenFileShutsNobodyOut(t *testing.T) {
	const first, second = "a 0123456789abcdef\n", "b fedcba9876543210\n"
	path := write(t, filepath.Join(t.TempDir(), "tokens"), first+second)
	synctest.Test(t, func(t *testing.T) {
		guard, err := New(Config{TokensFile: path})
		if err != nil {
			t.Fatal(err)
		}
		caller, _ := guard.Authenticate(nil, "fedcba9876543210")
		lapses := make(chan error, 10)
		go guard.Follow(t.Context(), func() { lapses <- caller.Lapsed() })

		write(t, path, first)
		time.Sleep(rereadAfter + settleTime/2)
		write(t, path, first+second+"# whole again")
		if err := <-lapses; err != nil {
			t.Fatalf("after a write in two parts: %v", err)
		}
		if write(t, path, first); <-lapses == nil {
			t.Error("a token that has been removed stands")
		}
	})
}

func TestTokens(t *testing.T) {
	const token = "0123456789abcdef"
	expiry := time.Date(2030, 1, 31, 0, 0, 0, 0, time.UTC)
	parsed, err := parseTokens([]byte("\ufeff# identity token expiry\r\n\r\n# ours\r  billing\t" + token + "  2030-01-31T01:00:00+01:00 # until then\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	if identity, err := parsed.identify(keyOf(token), expiry.Add(-time.Second)); identity != "billing" || err != nil {
		t.Errorf("before the expiry: %q, %v", identity, err)
	}
	if _, err := parsed.identify(keyOf(token), expiry); err == nil {
		t.Error("it is accepted at its expiry")
	}
	for text, want := range map[string]string{
		"":                                      "no token",
		token:                                   "line 1: expected",
		"a: " + token:                           "line 1: expected",
		"a short":                               "line 1: a token must be",
		`a "` + token + `"`:                     "without quotes",
		"a '" + token + "'":                     "without quotes",
		"a <" + token + ">":                     "without quotes",
		"'a' " + token:                          "line 1: the identity",
		"“a” " + token:                          "line 1: the identity",
		"a\u200b " + token:                      "line 1: the identity",
		"a,b " + token:                          "line 1: expected",
		"a " + token + ",":                      "only spaces between",
		"a " + token + ", 2030-01-31T00:00:00Z": "only spaces between",
		"a " + token + ",2030-01-31T00:00:00Z":  "only spaces between",
		"a=" + token + " 2030-01-31T00:00:00Z":  "only spaces between",
		"a " + token + " 01/02/2030":            "line 1: the expiry",
		"a " + token + "\nb " + token:           "line 2: the same token is on line 1",
	} {
		if _, err := parseTokens([]byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), token) {
			t.Errorf("%q: got %v, want %q and no secret", text, err, want)
		}
	}
}
