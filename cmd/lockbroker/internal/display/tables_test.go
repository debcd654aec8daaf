package display

import (
	"encoding/json"
	"testing"
)

func TestTableAlignsWideAndCombiningCharacters(t *testing.T) {
	got := table([][]string{{"NAME", "N"}, {"日本語", "1"}, {"e\u0301", "2"}, {"a\n", "3"}})
	want := "NAME    N\n日本語  1\ne\u0301       2\na\\n     3\n"
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestLockTableMarksContendersAndCountsThoseLeftOut(t *testing.T) {
	got := lockTable(lockView{Name: "x", Kind: "lock", HolderCount: 1, WaiterCount: 1200, Holders: []contenderView{
		{Mode: "shared", Policy: "fair", Token: "7", age: "3s", Revoked: true, Foreign: true},
	}})
	want := `x: lock, 1 holding, 1200 waiting
STATE                   MODE    POLICY  TOKEN  AGE  OWNER
holder,revoked,foreign  shared  fair    7      3s   -
and 1200 more
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestEscapedJSONKeepsItsMeaning(t *testing.T) {
	const text = "é\u202e\U000e0041"
	escaped := escapeJSON(`"` + text + `"`)
	var decoded string
	err := json.Unmarshal([]byte(escaped), &decoded)
	if err != nil || decoded != text || escaped != `"é\u202e\udb40\udc41"` {
		t.Errorf("%s decodes to %q, %v", escaped, decoded, err)
	}
}
