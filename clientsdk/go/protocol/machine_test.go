package protocol_test

import "testing"

const (
	holding = `
		0 start => open @0 A
		1 granted 0 1000 => granted until 1000`
	holdingOnTwo = `
		0 start brokers=2 => open @0 A
		1 granted 0 1000 => granted until 1000`
	waiting = `
		0 start => open @0 A
		1 queued 2 => queued 2`
)

func playAll(t *testing.T, transcripts map[string]string) {
	for name, transcript := range transcripts {
		t.Run(name, func(t *testing.T) { play(t, transcript) })
	}
}

func TestDeadline(t *testing.T) {
	playAll(t, map[string]string{
		"counts from the send": `
			0 start => open @0 A
			200 granted 0 1000 => granted until 1000
			250 wake => heartbeat 1
			450 renewed 1 1000 => until 1250
			1249 held? => true
			1250 held? => false`,
		"never moves back": holding + `
			250 wake => heartbeat 1
			251 renewed 1 600 =>
			999 held? => true`,
		"follows the heartbeat that was answered": holding + `
			250 wake => heartbeat 1
			251 renewed 1 400 =>
			350 wake => heartbeat 2
			450 wake => heartbeat 3
			460 renewed 2 1000 => until 1350`,
		"ignores an answer to nothing, and a promise beyond ttl": holding + `
			2 renewed 9 1000 =>
			3 renewed 0 5000 =>
			4 unknown =>
			1000 held? => false`,
		"a late renewal revives nothing": holding + `
			250 wake => heartbeat 1
			1000 renewed 1 1000 => lost LEASE_EXPIRED, close, done lost LEASE_EXPIRED
			1000 held? => false`,
		"a release after a pause is a loss": holding + `
			5000 release => lost LEASE_EXPIRED, close, done lost LEASE_EXPIRED`,
	})
}

func TestHeartbeats(t *testing.T) {
	playAll(t, map[string]string{
		"follow a short promise, down to a floor": `
			0 start => open @0 A
			1 granted 0 400 => granted until 400
			100 wake => heartbeat 1
			101 renewed 1 8 =>
			120 wake => heartbeat 2`,
		"a long ttl is still probed": `
			0 start ttl=3600000 => open @0 A
			1000 wake => heartbeat 1
			1001 renewed 1 =>
			6000 wake => heartbeat 2
			11000 wake => close silent`,
		"silence moves a holder on, ever sooner": holdingOnTwo + `
			250 wake => heartbeat 1
			500 wake => close silent, open @1 A resume=1 T=500
			750 wake => close silent
			760 wake => open @0 A resume=2 T=240
			880 wake => close silent, open @1 A resume=3 T=120
			940 wake => close silent
			960 wake => open @0 A resume=4 T=40
			1000 wake => lost LEASE_EXPIRED, close, done lost LEASE_EXPIRED`,
		"a pause is excused once": waiting + `
			250 wake => heartbeat 1
			5000 late => heartbeat 2
			9000 late => close silent`,
		"an answer renews the excuse": waiting + `
			250 wake => heartbeat 1
			5000 late => heartbeat 2
			5001 renewed 2 =>
			5250 wake => heartbeat 3
			9000 late => heartbeat 4`,
		"the first broker has time to connect": `
			0 start ttl=4000 => open @0 A
			1000 wake => heartbeat 1
			2000 wake => heartbeat 2
			3000 wake => close silent, done unavailable`,
	})
}

func TestGrant(t *testing.T) {
	const stale = waiting + `
		600 granted 0 1000 => heartbeat 1
		600 held? => false`
	playAll(t, map[string]string{
		"after a wait, it answers the latest heartbeat": waiting + `
			250 wake => heartbeat 1
			251 renewed 1 =>
			300 queued 1 => queued 1
			400 granted 1 1000 => granted until 1250`,
		"mostly spent, it is renewed first": stale + `
			601 renewed 1 1000 => granted until 1600`,
		"wholly spent, it is no loss": waiting + `
			1500 granted 0 1000 => heartbeat 1
			1501 renewed 1 1000 => granted until 2500`,
		"unconfirmed, it resumes with its ticket": stale + `
			610 end => close
			620 wake => open @0 A resume=1 T=380
			630 granted 0 1000 => granted until 1620`,
		"unconfirmed and expired, it is asked for again": stale + `
			610 lost LEASE_EXPIRED => close
			620 wake => open @0 B
			630 granted 0 300 8 => granted until 920`,
		"unconfirmed and revoked, it is lost": stale + `
			610 lost REVOKED => release
			611 released => close, done lost REVOKED`,
		"never confirmed, it does not outlast wait for ever": `
			0 start wait=0 => open @0 A wait=0
			1 granted 0 0 => heartbeat 1
			1001 renewed 1 0 => release
			1002 released => close, done unavailable`,
	})
}

func TestWaiterRetries(t *testing.T) {
	playAll(t, map[string]string{
		"busy is the broker's word": `
			0 start wait=0 => open @0 A wait=0
			1 end BUSY => close, done refused BUSY`,
		"a refusal is not tried elsewhere": `
			0 start brokers=2 => open @0 A
			1 end DENIED => close, done refused DENIED`,
		"no broker: one round": `
			0 start brokers=3 wait=0 => open @0 A wait=0
			1 end => close, open @1 A wait=0 resume=1
			2 end BROKER_STOPPING => close, open @2 A wait=0 resume=2
			3 end => close, done unavailable`,
		"no ZooKeeper is no broker, even after a heartbeat": `
			0 start => open @0 A
			250 wake => heartbeat 1
			251 renewed 1 =>
			300 end NO_ZOOKEEPER => close, done unavailable NO_ZOOKEEPER`,
		"once queued, it tries for ttl": waiting + `
			100 end => close
			110 wake => open @0 A resume=1
			110 end => close
			130 wake => open @0 A resume=2
			130 end => close
			170 wake => open @0 A resume=3
			170 end NO_ZOOKEEPER => close
			250 wake => open @0 A resume=4
			250 end => close
			410 wake => open @0 A resume=5
			410 move => close
			660 wake => open @0 A resume=6
			900 end => close
			1100 wake => open @0 A resume=7
			1100 end => close, done unavailable`,
		"each broker that queues it starts that time afresh": waiting + `
			100 end => close
			110 wake => open @0 A resume=1
			111 queued 1 => queued 1
			2000 end SESSION_LOST => close
			2010 wake => open @0 A resume=2`,
		"wait that ends in an outage is unavailable": `
			0 start wait=105 => open @0 A wait=105
			1 queued 1 => queued 1
			80 end => close
			90 wake => open @0 A wait=15 resume=1
			90 end => close
			105 wake => open @0 A wait=0 resume=2
			105 end => close, done unavailable`,
		"a request that is gone is made anew": waiting + `
			10 end LEASE_EXPIRED => close
			20 wake => open @0 B
			30 end ZNODE_DELETED => close
			40 wake => open @0 C
			50 lost SESSION_LOST => close
			60 wake => open @0 D`,
		"but not after wait": `
			0 start wait=5 => open @0 A wait=5
			10 end LEASE_EXPIRED => close, done unavailable LEASE_EXPIRED`,
		"the longest wait does not overflow": `
			999999 start wait=9223372036854 => open @0 A wait=9223372036854
			1000000 end LEASE_EXPIRED => close`,
	})
}

func TestHolderResumes(t *testing.T) {
	const resuming = holdingOnTwo + `
		100 move => close, open @1 A resume=1 T=900`
	playAll(t, map[string]string{
		"and keeps the lock": resuming + `
			105 held? => true
			110 granted 0 1000 => until 1100
			350 wake => heartbeat 1`,
		"and believes nothing from the old stream": resuming + `
			101 #1 lost REVOKED =>
			102 #1 granted 0 1000 =>
			103 #1 end LEASE_EXPIRED =>
			104 held? => true`,
		"and only a grant is an answer": resuming + `
			101 renewed 0 1000 =>
			102 queued 1 =>
			350 wake => close silent`,
		"and finds the lease gone": resuming + `
			110 lost LEASE_EXPIRED => lost LEASE_EXPIRED, close, done lost LEASE_EXPIRED`,
		"and goes on past a full broker": resuming + `
			110 end LIMIT_EXCEEDED => close
			120 wake => open @0 A resume=2 T=880`,
		"and is refused": resuming + `
			110 end DENIED => lost DENIED, close, done lost DENIED`,
		"and takes no other token": resuming + `
			110 granted 0 1000 8 => lost LEASE_EXPIRED, close, done lost LEASE_EXPIRED`,
		"but not after lost": holding + `
			10 lost SESSION_LOST => lost SESSION_LOST, close, done lost SESSION_LOST`,
	})
}

func TestRelease(t *testing.T) {
	const releasing = holding + `
		10 release => release
		10 held? => false`
	playAll(t, map[string]string{
		"is confirmed, and sent once": releasing + `
			11 release =>
			12 move =>
			13 released => close, done released
			14 release =>`,
		"is never resumed": releasing + `
			11 end BROKER_STOPPING => close, done unavailable BROKER_STOPPING`,
		"stops heartbeats, and does not wait for ever": releasing + `
			2010 wake => close, done unavailable`,
		"crosses a loss": releasing + `
			11 lost REVOKED =>
			12 released => close, done lost REVOKED`,
		"waits for a resume": holdingOnTwo + `
			100 end => close, open @1 A resume=1 T=900
			101 release =>
			102 end => close
			112 wake => open @0 A resume=2 T=888
			113 granted 0 1000 => release
			114 released => close, done released`,
		"gives up on a resume": holding + `
			990 end => close
			991 release =>
			1000 wake => open @0 A resume=1 T=1
			1000 end => close, done unavailable`,
		"cancels on an unanswered first stream, and beats the grant": `
			0 start => open @0 A
			1 release => release
			2 granted 0 1000 =>
			2 held? => false
			3 released => close, done released`,
		"cancels a resuming waiter once it is answered": waiting + `
			10 end => close
			11 release =>
			20 wake => open @0 A resume=1
			21 queued 1 => release
			1011 wake => close, done unavailable`,
		"is not imagined": holding + `
			10 released =>
			11 held? => true`,
	})
}

func TestRevoke(t *testing.T) {
	const revoked = holdingOnTwo + `
		10 lost REVOKED => lost REVOKED
		10 held? => false`
	playAll(t, map[string]string{
		"is acknowledged by the caller": revoked + `
			300 late =>
			400 release => release
			401 released => close, done lost REVOKED`,
		"ends at the deadline": revoked + `
			1000 wake => close, done lost REVOKED`,
		"is not resumed": revoked + `
			20 end => close, done lost REVOKED`,
		"is like a deleted znode": holding + `
			10 lost ZNODE_DELETED => lost ZNODE_DELETED
			11 release => release`,
	})
}

func TestDowngrade(t *testing.T) {
	playAll(t, map[string]string{
		"is sent once": holding + `
			10 downgrade => downgrade
			11 downgrade =>
			12 downgraded => downgraded
			13 held? => true`,
		"needs the broker's leave": `
			0 start => open @0 A
			1 downgrade => refused
			2 granted 0 1000 8 => granted until 1000
			3 downgrade => refused`,
		"is completed by a resume": holdingOnTwo + `
			10 downgrade => downgrade
			11 end => close, open @1 A resume=1 T=989 shared
			12 granted 0 1000 => until 1011, downgraded`,
		"waits for a resume": holdingOnTwo + `
			10 end => close, open @1 A resume=1 T=990
			11 downgrade =>
			12 granted 0 1000 => until 1010, downgrade
			13 downgraded => downgraded`,
	})
}
