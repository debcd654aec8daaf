package session

import (
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/store"
)

func TestProofNeedsThreeWritesOrAHandshakeAndOne(t *testing.T) {
	const s = time.Second
	var p proof
	write := func(sent, provesLifeFrom time.Duration) {
		t.Helper()
		p.wrote(RoundTrip{Sent: sent, Answered: sent + s})
		if want := provesLifeFrom + 20*s - DriftMargin(20*s); p.until != want {
			t.Fatalf("after a write at %v the proof reaches %v, want %v", sent, p.until, want)
		}
	}
	p.connected(store.Handshake{Timeout: 20 * s, SentAt: 100 * s})
	if p.until != 0 {
		t.Fatal("a handshake alone proved something")
	}
	write(101*s, 100*s)
	write(106*s, 100*s) // too soon after the first was answered
	write(108*s, 100*s) // the second
	write(109*s, 101*s) // the third
	write(113*s, 101*s) // a second for the write at 106, but the connection then breaks

	p.connected(store.Handshake{Timeout: 20 * s, SentAt: 115 * s})
	write(116*s, 115*s)
	write(121*s, 115*s)
	write(123*s, 115*s)
	write(124*s, 116*s)
}

func TestProofThroughAnObserverNeedsFiveWrites(t *testing.T) {
	const s = time.Second
	for minTimeout, halfTick := range map[time.Duration]time.Duration{4 * s: 2500 * time.Millisecond, 16 * s: 4 * s, 0: 5 * s} {
		var p proof
		p.connected(store.Handshake{Timeout: 20 * s, SentAt: 50 * s, Observers: true, MinTimeout: minTimeout})
		now := 100 * s
		for i, pause := range []time.Duration{0, halfTick, s / 5, 0, halfTick, s / 5, 0} {
			now += pause
			p.wrote(RoundTrip{Sent: now, Answered: now})
			if proven := p.until > 100*s; proven != (i == 6) {
				t.Fatalf("with a shortest timeout of %v, write %d proves life until %v", minTimeout, i+1, p.until)
			}
		}
	}
}
