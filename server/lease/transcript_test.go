package lease_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop/simloop"
	"github.com/lockbroker/lockbroker/lockengine/store/memstore"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/lease"
	"github.com/lockbroker/lockbroker/server/wire"
)

// The head of testdata/transcripts.txt explains its format.
func TestTranscripts(t *testing.T) {
	text, err := os.ReadFile("testdata/transcripts.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, transcript := range strings.Split(string(text), "\n== ")[1:] {
		title, want, _ := strings.Cut(strings.TrimSpace(transcript), "\n")
		t.Run(title, func(t *testing.T) {
			b := newBroker(t)
			for line := range strings.Lines(want) {
				if !strings.HasPrefix(line, " ") {
					b.play(strings.TrimSpace(line))
				}
			}
			if got := strings.Join(b.lines, "\n"); got != want {
				t.Errorf("got:\n%s\n\nwant:\n%s", got, want)
			}
		})
	}
}

type broker struct {
	*simloop.Loop
	t       *testing.T
	world   *simloop.Scheduler
	zk      *memstore.Store
	engine  *lockengine.Engine
	leases  *lease.Manager
	clients map[string]*client
	lines   []string
}

var places = layout.Layout{Root: "/l"}

func newBroker(t *testing.T) *broker {
	b := &broker{t: t, world: simloop.New(), zk: memstore.New(), clients: map[string]*client{}}
	b.Loop = b.world.NewLoop(simloop.Clock{})
	b.Do(func() {
		b.engine = lockengine.New(b, b.zk, lockengine.Config{Layout: places, Lapsed: func(hold *lockengine.Hold) { b.leases.Lapsed(hold) }})
		b.leases = lease.NewManager(b, b.engine, lease.Limits{}, nil)
		b.leases.Observe(b)
	})
	b.world.RunFor(0)
	return b
}

func (b *broker) say(format string, args ...any) {
	b.lines = append(b.lines, "  "+fmt.Sprintf(format, args...))
}

func (b *broker) play(line string) {
	b.lines = append(b.lines, line)
	first, rest, _ := strings.Cut(line, " ")
	if span, err := time.ParseDuration(first); err == nil {
		b.world.RunFor(span)
		return
	}
	b.Do(func() {
		switch first {
		case "stop":
			b.leases.Stop(2*time.Second, func() { b.say("stopped") })
		case "revoke":
			b.engine.Revoke(rest, 0, func([]int64, *lockengine.Error) {})
		case "delete":
			dir, _ := places.Dir(rest)
			children, _ := b.zk.Children(dir.Path)
			_ = b.zk.Delete(dir.Child(children[0]))
		case "count":
			holders, waiters := b.leases.Count()
			b.say("%d hold, %d wait", holders, waiters)
		default:
			b.client(first).do(rest)
		}
	})
	b.world.RunFor(0)
}

func (b *broker) Resumed(bool)              {}
func (b *broker) WaitEnded(lease.Account)   {}
func (b *broker) HoldEnded(a lease.Account) { b.say("(%s's hold: %s)", a.Owner, a.Outcome) }

type client struct {
	b      *broker
	name   string
	stream *lease.Stream
	ticket []byte
	handle layout.Handle
}

func (b *broker) client(name string) *client {
	if b.clients[name] == nil {
		c := &client{b: b, name: name}
		b.clients[name], c.stream = c, b.leases.Open("", c)
	}
	return b.clients[name]
}

var secret = regexp.MustCompile(`(ID|TICKET)\((\w+)\)`)

func (c *client) do(what string) {
	switch _, rest, _ := strings.Cut(what, " "); what {
	case "calls " + rest:
		m := &pb.AcquireLeaseRequest{}
		if err := protojson.Unmarshal([]byte(rest), m); err != nil {
			c.b.t.Fatal(err)
		}
		m.Owner = c.name
		c.stream.Call(m, func(granted *pb.AcquireLeaseResponse) {
			c.handle, _ = layout.ParseHandle(granted.GetLease())
			c.b.say("%s: granted for %v after %v", c.name, granted.GetValidFor().AsDuration(), granted.GetWaited().AsDuration())
		})
	case "renews":
		c.b.engine.Renew(c.handle, "", func(renewed lockengine.Renewed, err *lockengine.Error) {
			if err == nil {
				c.b.say("%s: renewed for %v", c.name, renewed.ValidFor)
			} else {
				c.End(wire.FromEngine(err))
			}
		})
	case "releases":
		c.b.leases.Release(c.b.t.Context(), c.handle, "", func(wasHeld bool, err *lockengine.Error) {
			c.b.say("%s: was held: %v, %v", c.name, wasHeld, err)
		})
	case "connects":
	case "half-closes":
		c.stream.HalfClosed()
	case "is reset", "dies on a socket":
		c.stream.Closed(what != "is reset")
	default:
		m := &pb.AcquireRequest{}
		if err := protojson.Unmarshal(secret.ReplaceAllFunc([]byte(what), c.b.secret), m); err != nil {
			c.b.t.Fatal(err)
		}
		if m.GetName() != "" {
			m.Owner = c.name
		}
		c.stream.Receive(m)
	}
}

func (b *broker) secret(reference []byte) []byte {
	parts := secret.FindSubmatch(reference)
	value := fmt.Appendf(nil, "%16s", parts[2])
	if string(parts[1]) == "TICKET" {
		value = b.clients[string(parts[2])].ticket
	}
	return fmt.Appendf(nil, "%q", base64.StdEncoding.EncodeToString(value))
}

func (c *client) Send(m *pb.AcquireResponse) {
	event := m.ProtoReflect().WhichOneof(m.ProtoReflect().Descriptor().Oneofs().Get(0)).Name()
	text, promise := string(event), m.GetRenewed()
	switch {
	case m.GetQueued() != nil:
		text += fmt.Sprint(" ", m.GetQueued().GetPosition())
	case m.GetLost() != nil:
		text += " " + string(lease.OutcomeOf(m.GetLost().GetReason()))
	case m.GetGranted() != nil:
		c.ticket, promise = m.GetGranted().GetTicket(), m.GetGranted().GetPromise()
	}
	if promise.GetValidFor() != nil {
		text += fmt.Sprintf(" for %v from heartbeat %d", promise.GetValidFor().AsDuration(), promise.GetHeartbeat())
	}
	c.b.say("%s: %s", c.name, text)
}

func (c *client) End(err *wire.Error) {
	if err == nil {
		c.b.say("%s: end", c.name)
	} else {
		c.b.say("%s: end %s", c.name, lease.OutcomeOf(err.Reason))
	}
}
