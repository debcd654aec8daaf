package layout

import (
	"bytes"
	"math"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/lockbroker/lockbroker/lockengine/store"
)

// What brokers of one format version write must never change, or two of them would not meet.
func TestFormatIsStable(t *testing.T) {
	l := Layout{Root: "/lockbroker", Shares: Shares{{"legacy/", "/locks"}, {"legacy/new/", "/new"}}}
	for name, want := range map[string]string{
		"jobs/nightly":    "/lockbroker/23/jobs~nightly",
		"orders/№ 7":      "/lockbroker/31/orders~____7#hd6ej3sqo5erzndr7zf2q6iyrm",
		"legacy/orders/7": "/locks/orders/7",
		"legacy/new/7":    "/new/7",
	} {
		if dir, err := l.Dir(name); dir.Path != want || err != nil {
			t.Errorf("%q is at %q, %v; want %q", name, dir.Path, err, want)
		}
	}
	z := Znode{Kind: Kind{Class: Semaphore, Permits: 3}, ID: ID("billing", []byte("0123456789abcdef")), Attempt: 2, Seq: 41}
	record := Record{Owner: "me", Index: 1, Seal: Seal("billing", [SecretLength]byte{1})}
	for got, want := range map[string]string{
		z.Named(false).Name:    "n3-icjox4yobtxlzdm5-2-0000000041",
		z.Named(true).Name:     "n3-icjox4yobtxlzdm5-2-lock-0000000041",
		z.Twin():               "twin-n3-icjox4yobtxlzdm5-2__lock__0000000042",
		string(Encode(record)): `{"owner":"me","index":1,"seal":"dZncDiJbWox6GOEf"}`,
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if token := (Format{}).FirstToken(record, 1<<32|5); token != 1<<43|5<<11|1 {
		t.Errorf("the token is %#x", token)
	}
}

func TestOtherLibrariesZnodes(t *testing.T) {
	for name, want := range map[string]Role{
		"_c_6f1c7a52-0d0e-4b9a-9d5b-2f6a4f3b8c11-lock-0000000007": InQueue,
		"0f3a9c__lock__0000000007":                                InQueue,
		"0f3a9c__rlock__0000000007":                               InQueue,
		"_c_6f1c-__WRIT__0000000007":                              InQueue,
		"order-0000000007":                                        Stray,
		"unfair":                                                  Stray,
	} {
		z, role := ParseZnode(name, true)
		if role != want || (role == InQueue && (z.Seq != 7 || z.Kind.Class != Foreign)) {
			t.Errorf("%s is %v with role %v", name, z, role)
		}
	}
}

func FuzzNameToPathAndBack(f *testing.F) {
	for _, name := range []string{"a/b", "a~b", ".", "..", "#", "🔒", "\x00", strings.Repeat("x", 48), strings.Repeat("x", 49)} {
		f.Add(name, "a_b")
	}
	f.Fuzz(func(t *testing.T, name, other string) {
		if name == "" {
			return
		}
		segment, hashed := Segment(name)
		if err := CheckPath("/" + segment); err != nil || len(segment) > maxPlainSegment || strings.Contains(segment, "/") {
			t.Fatalf("%q became %q: %v", name, segment, err)
		}
		if back, ok := NameOf(segment); ok == hashed || (ok && back != name) {
			t.Fatalf("%q became %q and then %q", name, segment, back)
		}
		if otherSegment, _ := Segment(other); otherSegment == segment && other != name {
			t.Fatalf("%q and %q share %q", name, other, segment)
		}
		if prefix := name[:len(other)%(len(name)+1)]; !MayStartWith(segment, prefix) {
			t.Fatalf("a listing of %q would miss %q", prefix, name)
		}
	})
}

func FuzzZnodeName(f *testing.F) {
	for _, name := range []string{
		"x-abcdefghijklmnop-0-0000000001", "n3-abcdefghijklmnop-7-lock-2147483647", "n0-abcdefghijklmnop-0-0000000001",
		"twin-x-abcdefghijklmnop-0__lock__0000000002", "x-abcdefghijklmnop-0--000000001", Gate, "",
	} {
		f.Add(name, true)
		f.Add(name, false)
	}
	f.Fuzz(func(t *testing.T, name string, shared bool) {
		z, role := ParseZnode(name, shared)
		if role != InQueue {
			return
		}
		if z.Name != name || z.Seq < 0 || z.Kind.Capacity() < 1 {
			t.Fatalf("%q was read as %+v", name, z)
		}
		if z.Kind.Class == Foreign {
			return
		}
		if z.Named(shared) != z {
			t.Fatalf("%q is spelled %q", name, z.Named(shared).Name)
		}
		if _, role := ParseZnode(z.Twin(), true); role != Companion && z.Seq < 1<<31-1 {
			t.Fatalf("the twin %q is not known as one", z.Twin())
		}
	})
}

func FuzzRecord(f *testing.F) {
	f.Add([]byte(`{"owner":"me","index":3,"seal":"AAEC","held":true,"later":"field"}`))
	f.Add([]byte("10.0.0.1"))
	f.Fuzz(func(t *testing.T, data []byte) {
		record, err := Decode[Record](data)
		if err != nil {
			return
		}
		if len(record.Seal) == 0 {
			record.Seal = nil
		}
		again, err := Decode[Record](Encode(record))
		if err != nil || !reflect.DeepEqual(again, record) || !utf8.ValidString(record.Owner+record.Name+record.Value) {
			t.Fatalf("%+v came back as %+v, %v", record, again, err)
		}
	})
}

func FuzzLeaseIDAndTicket(f *testing.F) {
	f.Add("billing", Ticket{ID: ID("", nil), Token: 7}.Bytes())
	f.Add("", []byte("0123456789abcdef"))
	f.Fuzz(func(t *testing.T, identity string, data []byte) {
		z := Znode{Kind: Kind{Class: Exclusive}, ID: ID(identity, data)}.Named(false)
		if parsed, _ := ParseZnode(z.Name, false); parsed != z || CheckPath("/"+z.Name) != nil {
			t.Fatalf("the lease id makes the znode %q", z.Name)
		}
		if len(data) > 0 && ID(identity+string(data[:1]), data[1:]) == z.ID {
			t.Fatal("an identity can borrow from the lease id")
		}
		if ticket, err := ParseTicket(data); err == nil && !bytes.Equal(ticket.Bytes(), data) {
			t.Fatalf("%x came back as %x", data, ticket.Bytes())
		}
	})
}

func TestNoNameHasOtherLibrariesMarkInTheWrongPlace(t *testing.T) {
	z := Znode{Kind: Kind{Class: Exclusive}, ID: ID("", []byte("0000000002752958"))}.Named(true)
	if !strings.HasSuffix(z.ID, "loc0") || strings.Contains(z.Twin(), "lock-") || strings.Count(z.Name, "lock-") != 1 {
		t.Errorf("the znodes are %s and %s", z.Name, z.Twin())
	}
	if parsed, role := ParseZnode(z.Name, true); parsed != z || role != InQueue {
		t.Errorf("%s is read as %+v", z.Name, parsed)
	}
}

func TestCostCoversTheLongestNames(t *testing.T) {
	longest := Znode{Kind: Kind{Class: Exclusive}, ID: ID("", nil), Attempt: math.MaxUint32}
	shared := Dir{Path: "/s/a", SharedUnder: "/s"}
	if need := store.PathBytes(shared.Child(longest.Named(true).Name)) + store.PathBytes(shared.Child(longest.Twin())); need > shared.Cost(false) {
		t.Errorf("a shared directory's znodes need %d bytes, and cost %d", need, shared.Cost(false))
	}
	longest.Kind = Kind{Class: Semaphore, Permits: 1_000_000}
	own := Dir{Path: "/l/00/a"}
	if need := store.PathBytes(own.Child(longest.Named(false).Name)); need > own.Cost(false) {
		t.Errorf("a semaphore's znode needs %d bytes, and costs %d", need, own.Cost(false))
	}
}

func TestFormatWithAnOffsetHasAnotherNumber(t *testing.T) {
	for text, want := range map[string]Format{"1": {}, "2 77": {Offset: 77}} {
		if got, err := ParseFormat([]byte(text)); got != want || err != nil || string(want.Bytes()) != text {
			t.Errorf("%q is read as %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "2", "2 -1", "3 77", "1 77"} {
		if _, err := ParseFormat([]byte(text)); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}
