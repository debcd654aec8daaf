package sim

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/loop/simloop"
	"github.com/lockbroker/lockbroker/lockengine/store"
	"github.com/lockbroker/lockbroker/lockengine/store/link"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// violation ends a run.
type violation struct {
	of, what string
}

func (v *violation) Error() string { return fmt.Sprintf("violation of %q: %s", v.of, v.what) }

// report is a run's trace. Tracing is slow, so a run is traced only when it is repeated.
type report struct {
	tracing bool
	trace   strings.Builder
	taken   map[lockengine.Path]int
}

// takenInAll counts the engine's short cuts and recoveries over every run of this process.
var takenInAll = struct {
	sync.Mutex
	paths map[lockengine.Path]int
}{paths: map[lockengine.Path]int{}}

// play runs a script in a new world.
func play(seed uint64, tracing bool, script func(*world)) (trace string, found *violation) {
	w := &world{Scheduler: simloop.New(), report: &report{tracing: tracing, taken: map[lockengine.Path]int{}}, random: rand.New(rand.NewPCG(seed, 0))}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *violation:
			found = cause
		default:
			found = &violation{crash, fmt.Sprint(cause)}
			w.logf("world", "%s", debug.Stack())
		}
		trace = w.trace.String()
		takenInAll.Lock()
		defer takenInAll.Unlock()
		for path, times := range w.taken {
			takenInAll.paths[path] += times
		}
	}()
	script(w)
	return "", nil
}

func (w *world) failf(of, format string, args ...any) {
	panic(&violation{of, fmt.Sprintf(format, args...)})
}

func (w *world) logf(who, format string, args ...any) {
	if w.tracing {
		fmt.Fprintf(&w.trace, "%10.6f %-8s %s\n", w.Now().Seconds(), who, fmt.Sprintf(format, args...))
	}
}

func (w *world) logMessage(s *stream, verb string, m proto.Message) {
	if w.tracing {
		w.logf(s.request.name, "%s %s, stream %d: %s", verb, s.broker.name, s.number, describe(m))
	}
}

func describe(m proto.Message) string {
	switch m := m.(type) {
	case *pb.AcquireRequest:
		return describeRequest(m)
	case *pb.AcquireResponse:
		if grant := m.GetGranted(); grant != nil {
			return fmt.Sprint("granted ", tokensOf(grant), describePromise(grant.GetPromise()))
		}
		if queued := m.GetQueued(); queued != nil {
			return fmt.Sprint("queued ", queued.GetPosition())
		}
		if m.GetRenewed() != nil {
			return "renewed" + describePromise(m.GetRenewed())
		}
	}
	return strings.Join(strings.Fields(fmt.Sprint(m)), " ")
}

func describeRequest(m *pb.AcquireRequest) string {
	plain := proto.CloneOf(m)
	plain.Owner, plain.LeaseId, plain.Resume, plain.Ttl, plain.Wait = "", nil, nil, nil, nil
	text := strings.Join(strings.Fields(plain.String()), " ") + describeSpan("ttl", m.GetTtl()) + describeSpan("wait", m.GetWait())
	if resume := m.GetResume(); resume != nil {
		text += fmt.Sprint(" resume:", resume.GetAttempt(), describeSpan("remaining", resume.GetRemaining()))
	}
	return text
}

func describePromise(p *pb.Promise) string {
	return fmt.Sprint(" heartbeat:", p.GetHeartbeat(), describeSpan("valid_for", p.GetValidFor()))
}

func describeSpan(label string, span *durationpb.Duration) string {
	if span == nil {
		return ""
	}
	return fmt.Sprintf(" %s:%v", label, span.AsDuration())
}

// logMulti leaves out the bare writes that only prove a session, and the making of the root.
func (w *world) logMulti(by string, ops []store.Op, results []store.Result, err error) {
	if !w.tracing || len(ops) > 60 || err == nil && len(ops) == 1 && ops[0].Kind == store.SetData && ops[0].Data == nil {
		return
	}
	parts := make([]string, len(ops))
	for i, op := range ops {
		path := op.Path
		if err == nil && op.Sequential {
			path = results[i].Path
		}
		parts[i] = [...]string{"create ", "delete ", "set ", "check "}[op.Kind] + w.shorten(path)
	}
	if refusal, ok := errors.AsType[*store.OpError](err); ok {
		parts[refusal.Index] += " (REFUSED: " + refusal.Error() + ")"
	}
	w.logf("leader", "for %s: %s", by, strings.Join(parts, ", "))
}

// logRead leaves out the sweeper's look into empty buckets.
func (w *world) logRead(c *connection, call *link.Call, reply link.Reply) {
	if !w.tracing || call.Method == link.Children && len(reply.Children) == 0 && strings.Count(call.Path, "/") < 3 {
		return
	}
	outcome := fmt.Sprint("version ", reply.Node.Stat.Version)
	switch {
	case reply.Err != nil:
		outcome = reply.Err.Error()
	case call.Path == w.layout.Root:
		outcome = fmt.Sprint(len(reply.Children), " children")
	case call.Method == link.Children:
		outcome = fmt.Sprint(reply.Children)
	}
	verb := map[bool]string{false: "reads", true: "watches"}[call.Watch]
	w.logf(c.t.broker.name, "%s %s on %s: %s", verb, w.shorten(call.Path), c.follower.name, outcome)
}

func (w *world) shorten(path string) string {
	return strings.Replace(path, w.layout.Sessions()+"/00000000000000", "session ", 1)
}
