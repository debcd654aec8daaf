package layout

import (
	"reflect"
	"slices"
	"testing"
	"time"
)

var (
	someID       = ID("ann", []byte("0123456789abcdef"))
	someNames    = []string{"a.b", "é\n"}
	someBookmark = Bookmark{Kind: Kind{Semaphore, 3}, Attempt: FirstDurableAttempt + 7, Since: 5, TTL: time.Hour, Marks: []Mark{{1, 2, 3}, {4, 5, 6}}}
)

func TestBookmarkOpensOnlyForItsOwnRequest(t *testing.T) {
	signer := NewSigner([]byte("key"))
	signed := signer.Sign(someBookmark, "ann", someID, someNames)
	if got, ok := signer.Open(signed, "ann", someID, someNames); !ok || !reflect.DeepEqual(got, someBookmark) {
		t.Fatalf("got %+v, %v", got, ok)
	}
	refuses := func(what string, s Signer, signed []byte, identity, id string, names ...string) {
		if _, ok := s.Open(signed, identity, id, names); ok {
			t.Errorf("it opens with %s", what)
		}
	}
	refuses("another key", NewSigner([]byte("other")), signed, "ann", someID, someNames...)
	refuses("another identity", signer, signed, "bob", someID, someNames...)
	refuses("another id", signer, signed, "ann", ID("ann", nil), someNames...)
	refuses("the names joined", signer, signed, "ann", someID, someNames[0]+someNames[1])
	for i := range signed {
		altered := slices.Clone(signed)
		altered[i] ^= 1
		refuses("a bit changed", signer, altered, "ann", someID, someNames...)
		refuses("its end cut off", signer, signed[:i], "ann", someID, someNames...)
	}
}

func FuzzHandle(f *testing.F) {
	whole := Handle{ID: someID, Names: someNames, Bookmark: []byte("signed")}
	if got, ok := ParseHandle(" " + whole.String() + "\r\n"); !ok || !reflect.DeepEqual(got, whole) {
		f.Fatalf("got %+v, %v", got, ok)
	}
	for _, text := range []string{whole.String(), "", "lb1.", "lb1..", whole.String()[:30]} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if h, ok := ParseHandle(text); ok {
			if again, _ := ParseHandle(h.String()); !reflect.DeepEqual(again, h) {
				t.Errorf("%+v comes back as %+v", h, again)
			}
		}
	})
}
