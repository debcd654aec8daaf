package protocol_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/clientsdk/go/protocol"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// The rules that keep a lock safe must hold whatever a broker says, in any order.
func TestRulesHoldForAnyInput(t *testing.T) {
	for seed := range uint64(20000) {
		if broken := randomRun(rand.New(rand.NewPCG(seed, 0))); broken != "" {
			t.Fatalf("seed %d: %s", seed, broken)
		}
	}
}

func randomRun(random *rand.Rand) (broken string) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	ttl, durable := pick("1000", "5000", "40000"), pick("", " durable")
	m := newMachine([]string{
		"ttl=" + ttl, pick("brokers=1", "brokers=3"), pick("", "wait=0", "wait=700"), pick("", "unfair"), pick("", "reached"),
		pick("", "", "max=2000"),
	})
	var now protocol.Time
	w := witness{ttl: millis(ttl), durable: durable != ""}
	w.see(now, m.Start(now))
	for step := 0; !w.done; step++ {
		now += time.Duration(random.IntN(3)*random.IntN(150)) * time.Millisecond
		heartbeat, valid := fmt.Sprint(max(w.heartbeat-random.IntN(2), 0)), pick(ttl, ttl, "300", "0")
		why := pick("UNSPECIFIED", "UNSPECIFIED", "NO_ZOOKEEPER", "LEASE_EXPIRED", "ZNODE_DELETED", "REVOKED", "BUSY",
			"LIMIT_EXCEEDED", "LIMIT_EXCEEDED 200", "HOLDER_UNREACHABLE", "INVALID_REQUEST")
		input := strings.Fields(pick("wake", "wake", "wake", "queued 1", "granted "+heartbeat+" "+valid+durable,
			"renewed "+heartbeat+" "+valid, "renewed "+heartbeat+" "+valid+pick("", " progressing"),
			pick("end "+why, "lost "+why, "move", "released", "downgraded", "downgrade", "release", pick("exit", "abandon"))))
		if step == 60 && !w.granted {
			input = []string{"release"}
		} else if step >= 60 { // With no broker, all but a waiter must end.
			input, now = []string{"wake"}, max(now, m.WakeAt())
		}
		wasHeld, hadEnded := m.Held(now), w.granted && !m.Held(now)
		switch input[0] {
		case "wake":
			w.see(now, m.Wake(now))
			w.require(m.WakeAt() > now, "it asks to be woken in the past")
		case "release":
			w.released = true
			w.see(now, m.Release(now))
		case "exit":
			w.see(now, m.Exit(now))
		case "abandon":
			w.see(now, m.Abandon(now))
		case "downgrade":
			actions, _ := m.Downgrade(now)
			w.see(now, actions)
		case "end":
			w.see(now, m.Ended(now, w.stream, reason(input[1:]), retryDelay(input[1:])))
		default:
			w.see(now, m.Receive(now, w.stream, response(input[0], input[1:])))
		}
		held := m.Held(now)
		w.require(!held || !hadEnded, "a hold came back")
		w.require(!held || w.granted && !w.lost && !w.released, "it is held against what the caller knows")
		w.require(!wasHeld || held || w.lost || w.released, "a loss was not reported")
		w.require(!held || m.Deadline() <= w.lastSend+w.ttl, "the deadline is over ttl after the last send")
		w.require(w.done || m.WakeAt() != protocol.Never, "it sleeps for ever")
		w.require(step < 1000, "it never ends")
		if w.broken != "" {
			return fmt.Sprintf("step %d, %v: %s", step, input, w.broken)
		}
	}
	return ""
}

// witness checks actions as a driver and a broker would see them.
type witness struct {
	stream, heartbeat             int
	open, durable                 bool
	leaseID, releasedID           string
	lastSend                      protocol.Time
	ttl                           time.Duration // as the broker knows it
	granted, lost, released, done bool
	broken                        string
}

func (w *witness) require(ok bool, otherwise string) {
	if !ok && w.broken == "" {
		w.broken = otherwise
	}
}

func (w *witness) see(now protocol.Time, actions []protocol.Action) {
	for _, a := range actions {
		w.require(!w.done, "an action after Done")
		switch a.Kind {
		case protocol.Open:
			id := string(a.Message.GetLeaseId())
			w.require(!w.open, "two streams at once")
			if a.Message.GetRelease() && w.durable && id == w.leaseID {
				w.require(!w.granted || w.released, "the caller's lock is released behind its back")
				w.releasedID = id
			}
			w.require((id == w.releasedID) == a.Message.GetRelease(), "a resume after release, or a repeat of none")
			w.require((id == w.leaseID) == (a.Message.GetResume() != nil), "resume does not match the lease id")
			w.require(!w.granted || a.Message.GetResume().GetTicket() != nil, "the lock is asked for again")
			w.require(!w.lost || w.released, "a lost lock is resumed")
			w.stream, w.heartbeat, w.open, w.leaseID, w.lastSend = a.Stream, 0, true, id, now
		case protocol.Send:
			w.sent(now, a.Message)
		case protocol.Close:
			w.require(w.open, "a stream is closed twice")
			w.open = false
		case protocol.Granted:
			w.require(!w.granted && !w.released, "a second or unwanted grant")
			w.granted = true
		case protocol.Lost:
			w.require(w.granted && !w.lost, "a loss of nothing")
			w.lost = true
		case protocol.Done:
			w.require(!w.open, "a stream is left open")
			w.require(!w.lost || a.Outcome == protocol.LeaseLost, "a loss is forgotten")
			w.require(a.Outcome != protocol.Released || w.releasedID == w.leaseID || !w.granted, "released without a release")
			w.done = true
		}
	}
}

func (w *witness) sent(now protocol.Time, message *pb.AcquireRequest) {
	w.require(w.open && w.leaseID != w.releasedID, "a message after release, or on no stream")
	if message.GetRelease() {
		w.require(!w.granted || w.released, "the caller's lock is released behind its back")
		w.releasedID = w.leaseID
	}
	if message.GetHeartbeat() > 0 {
		w.heartbeat++
		w.lastSend = now
		if short := message.GetShortenTtl(); short != nil {
			w.ttl = short.AsDuration()
		}
		w.require(message.GetHeartbeat() == uint64(w.heartbeat), "heartbeats are misnumbered")
	}
}
