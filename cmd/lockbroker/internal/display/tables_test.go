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
		{Mode: "shared", Policy: "fair", Token: "7", waited: "1s", held: "3s", Revoked: true, Foreign: true},
	}})
	want := `x: lock, 1 holding, 1200 waiting
STATE                   MODE    POLICY  TOKEN  WAITED  HELD  OWNER
holder,revoked,foreign  shared  fair    7      1s      3s    -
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

func TestChainShowsEachLockOnceAndMarksACycle(t *testing.T) {
	holder := func(owner string, waitsFor ...string) contenderView {
		return contenderView{Owner: owner, held: "5s", WaitsFor: viewAll(waitsFor, func(name string) waitView { return waitView{Name: name, age: "2s"} })}
	}
	got := chainText(lockView{Name: "a", Holders: []contenderView{holder("idle"), holder("one", "b\n", "c", "")}}, []lockView{
		{Name: "b\n", Holders: []contenderView{holder("two\x1b", "a", "c")}},
		{Name: "c", Holders: []contenderView{holder("")}},
	})
	want := `Chain of waits:
  a is held by one (5s), which has waited 2s for b\n
    b\n is held by two\x1b (5s), which has waited 2s for a: a cycle
    b\n is held by two\x1b (5s), which has waited 2s for c
      c is held by an unnamed owner (5s)
  a is held by one (5s), which has waited 2s for c
  a is held by one (5s), which has waited 2s for a name that you may not read
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
