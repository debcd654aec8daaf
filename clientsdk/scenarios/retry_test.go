//go:build scenarios

package scenarios

import (
	"bytes"
	"slices"
	"testing"
	"time"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

var longLease = request{TTLMS: ms(time.Hour)}

// holdAt takes a lock from a scripted broker.
func (c *client) holdAt(b *scripted) (*lease, *stream) {
	c.s.Helper()
	l := c.ask(longLease)
	st := b.accept()
	st.grant(bigToken, time.Hour)
	c.s.require(l.token() == bigToken, "the token is exact", l.token())
	return l, st
}

func TestFirstMessage(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		b := s.scripted()
		c := s.connect(b.addr)
		c.ask(request{})
		first := b.accept().first
		s.require(first.GetTtl().AsDuration() == defaultTTL && first.GetWait() == nil, "it is timed and waits for ever", first)
		s.require(len(first.GetLeaseId()) >= 16 && first.GetResume() == nil, "it is resumable", first)
		s.require(!first.GetFreeOnClose(), "only a Unix socket frees on close", first)

		b = s.scripted()
		s.open(s.adapter(), request{Address: b.addr, TTLMS: ms(time.Minute)}).ask(request{})
		second := b.accept().first
		s.require(second.GetTtl().AsDuration() == time.Minute, "the client's ttl is the default", second)
		s.require(!bytes.Equal(first.GetLeaseId(), second.GetLeaseId()), "each request has a new lease id")
	})
}

func TestDeadlineCountsFromTheSend(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		const validFor = 6 * time.Second
		b := s.scripted()
		l := s.connect(b.addr).ask(longLease)
		st := b.accept()
		promiseEnds := time.After(validFor)
		st.queue()
		time.Sleep(time.Second)
		st.grant(bigToken, validFor)
		l.ok()
		<-promiseEnds
		s.require(!l.held(), "the lock is not held past the promise")
		l.isLost()
	})
}

func TestHolderResumesWithItsTicket(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		a, b := s.scripted(), s.scripted()
		l, first := s.connectInOrder(a.addr, b.addr).holdAt(a)
		first.move()
		second := b.accept()
		second.end(pb.Reason_REASON_NO_ZOOKEEPER)
		third := a.accept()
		third.end(pb.Reason_REASON_LIMIT_EXCEEDED) // A full broker is no reason to give a lock up.
		fourth := b.accept()
		for i, st := range []*stream{second, third, fourth} {
			resume := st.first.GetResume()
			s.require(bytes.Equal(st.first.GetLeaseId(), first.first.GetLeaseId()), "the lease id stays")
			s.require(int(resume.GetAttempt()) == i+1 && string(resume.GetTicket()) == "ticket", "attempts rise", resume)
			left := resume.GetRemaining().AsDuration()
			s.require(left > time.Hour-patience && left <= time.Hour, "it says what is left", resume)
		}
		l.stillHolds()

		fourth.grant(bigToken+1, time.Hour) // Another token is another hold.
		l.isLost()
	})
}

func TestReleaseIsRepeatedAndNeverResumed(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		a, b, c := s.scripted(), s.scripted(), s.scripted()
		asked := time.Now()
		l, first := s.connectInOrder(a.addr, b.addr, c.addr).holdAt(a)
		time.Sleep(100 * time.Millisecond)
		release := l.start("release")
		first.awaitRelease()
		longest := time.Since(asked)
		s.require(!l.held() && !release.saw(""), "a release ends the hold, and awaits the broker's word")
		first.move()
		first.end(pb.Reason_REASON_BROKER_STOPPING)

		second := b.accept()
		second.end(pb.Reason_REASON_INVALID_REQUEST) // as from a broker that is too old
		third := c.accept()
		for i, st := range []*stream{second, third} {
			resume := st.first.GetResume()
			s.require(st.first.GetRelease() && bytes.Equal(st.first.GetLeaseId(), first.first.GetLeaseId()), "it is repeated", st.first)
			s.require(int(resume.GetAttempt()) == i+1 && string(resume.GetTicket()) == "ticket", "attempts rise", resume)
			held := resume.GetHeldFor().AsDuration()
			s.require(held >= 90*time.Millisecond && held <= longest, "it says how long the lock was held", resume)
		}
		third.confirmRelease()
		release.ok()
	})
}

func TestResumeEchoesTheLatestBookmark(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		b := s.scripted()
		l := s.connect(b.addr).ask(longLease)
		st := b.accept()
		moveOn := func(want []byte) {
			st.move()
			st = b.accept()
			s.require(bytes.Equal(st.first.GetResume().GetBookmark(), want), "the bookmark comes back", st.first)
		}
		st.bookmark = []byte{0xff, 0, 1}
		st.queue()
		moveOn(st.bookmark)
		st.bookmark = []byte{0xfe, 0, 2}
		st.grant(bigToken, time.Hour)
		l.ok()
		moveOn(st.bookmark)
	})
}

func TestResumeStaysWhileItIsProgressing(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		const longestSilence = 5 * time.Second
		a, b := s.scripted(), s.scripted()
		l, first := s.connectInOrder(a.addr, b.addr).holdAt(a)
		first.move()
		second := b.accept()
		for end := time.Now().Add(longestSilence + 2*time.Second); time.Now().Before(end); time.Sleep(200 * time.Millisecond) {
			second.renew(true)
		}
		a.wasNotAsked()
		b.wasNotAsked()
		l.stillHolds()
		a.accept() // once the progress has stopped
	})
}

func TestLostLockIsNeverAskedForAgain(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		b := s.scripted()
		l, st := s.connect(b.addr).holdAt(b)
		st.end(pb.Reason_REASON_LEASE_EXPIRED)
		l.isLost()
		l.start("release").fails("lost")
		b.wasNotAsked()
	})
}

func TestWaiterResumesAndThenAsksAgain(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		b := s.scripted()
		l := s.connect(b.addr).ask(request{WaitMS: ms(time.Hour), TTLMS: ms(time.Hour)})
		first := b.accept()
		first.queue()
		l.reaches(1)
		time.Sleep(10 * time.Millisecond)
		first.end(pb.Reason_REASON_SESSION_LOST)

		second := b.accept()
		resumed := second.first
		s.require(bytes.Equal(resumed.GetLeaseId(), first.first.GetLeaseId()) && resumed.GetResume().GetAttempt() == 1, "it resumes", resumed)
		s.require(resumed.GetWait().AsDuration() < time.Hour, "only what is left of wait is asked for", resumed)
		second.end(pb.Reason_REASON_LEASE_EXPIRED)

		third := b.accept()
		s.require(!bytes.Equal(third.first.GetLeaseId(), resumed.GetLeaseId()) && third.first.GetResume() == nil, "it starts anew", third.first)
		third.grant(bigToken, time.Hour)
		l.ok()
	})
}

func TestCancelSendsRelease(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		b := s.scripted()
		l := s.connect(b.addr).ask(longLease)
		st := b.accept()
		l.cancel()
		st.awaitRelease()
		st.grant(bigToken, time.Hour) // It crossed the release.
		l.fails("cancelled")
	})
}

func TestRefusalIsNotTriedElsewhere(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		a, b := s.scripted(), s.scripted()
		c := s.connectInOrder(a.addr, b.addr)
		for reason, kind := range map[pb.Reason]string{
			pb.Reason_REASON_BUSY:            "busy",
			pb.Reason_REASON_INVALID_REQUEST: "invalid",
			pb.Reason_REASON_LIMIT_EXCEEDED:  "limit",
			pb.Reason_REASON_KIND_MISMATCH:   "mismatch",
			pb.Reason_REASON_UNAUTHENTICATED: "denied",
			pb.Reason_REASON_DENIED:          "denied",
			pb.Reason_REASON_INTERNAL:        "internal",
		} {
			l := c.ask(longLease)
			a.accept().end(reason)
			s.require(l.fails(kind).Reason == reason.String(), "the error has the reason", reason)
		}
		b.wasNotAsked()
	})
}

func TestRevokeOfEveryHolderIsNotRepeated(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		a, b := s.scripted(), s.scripted()
		c := s.connect(a.addr, b.addr)
		c.start("revoke", request{}).fails("unavailable")
		s.require(a.revokes.Load()+b.revokes.Load() == 1, "a repeat, which could hit the next holder, is not sent")
		c.start("revoke", request{Token: bigToken}).fails("unavailable")
		s.require(a.revokes.Load()+b.revokes.Load() == 3, "with a token, each broker is tried")

		s.connect(s.socket(), s.broker(0)).start("revoke", request{}).ok() // What never left may go elsewhere.
	})
}

func TestListFollowsPages(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		names := s.connect(s.scripted().addr).list("")
		s.require(slices.Equal(names, []string{"a", "b"}), "an empty page is not the last", names)
	})
}
