//go:build scenarios

package scenarios

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/grpc/metadata"

	"github.com/lockbroker/lockbroker/test/harness"
)

func TestEachRequestCarriesItsOwnTrace(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		b := s.scripted()
		c := s.connect(b.addr)
		traced := func(i int) request {
			return request{
				TTLMS:       longLease.TTLMS,
				Traceparent: fmt.Sprintf("00-%032x-%016x-01", i, i), Tracestate: "n=" + strconv.Itoa(i),
			}
		}
		carries := func(ctx context.Context, want request) {
			s.Helper()
			header := func(name string) string { return strings.Join(metadata.ValueFromIncomingContext(ctx, name), ",") }
			got := request{Traceparent: header("traceparent"), Tracestate: header("tracestate")}
			s.require(got.Traceparent == want.Traceparent && got.Tracestate == want.Tracestate, "the trace is the caller's", want, got)
		}
		var first *stream
		for _, r := range []request{traced(1), traced(2), longLease, traced(3)} {
			l := c.ask(r)
			st := b.accept()
			carries(st.rpc.Context(), r)
			st.queue()
			l.reaches(1)
			first = cmp.Or(first, st)
		}
		first.move()
		carries(b.accept().rpc.Context(), traced(1))

		for i, op := range []string{"inspect", "watch"} {
			c.start(op, traced(4+i))
			q := b.acceptQuery()
			carries(q.ctx, traced(4+i))
			q.answer <- nil
		}
	})
}

func TestLogIsSilentUntilSomethingIsWrong(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		const locks = 100
		link, a := harness.StartProxy(s, s.broker(0)), s.ownAdapter()
		c := s.open(a, request{Address: link.Addr() + "," + s.broker(1)})
		atStart := a.log()
		var holders []*lease
		for i := range locks {
			name := harness.RankedName(s.name+strconv.Itoa(i)+"\nforged line", link.Addr(), s.broker(1))
			holders = append(holders, c.ask(request{Name: &name, TTLMS: longLease.TTLMS}))
		}
		for _, holder := range holders {
			holder.ok()
		}
		holder := c.hold(longLease)
		c.try(longLease).fails("busy")
		holder.release()
		s.require(a.log() == atStart, "nothing is logged", a.log())

		logs := func(text string) {
			harness.Eventually(s, "the log to mention "+text, func() bool { return strings.Contains(a.log(), text) })
		}
		link.Refuse()
		link.Reset()
		logs(link.Addr())
		for _, holder := range holders[1:] {
			holder.release()
		}
		lost := harness.RankedName(s.name+"0\nforged line", link.Addr(), s.broker(1))
		harness.Eventually(s, "the revocation", func() bool { return len(c.start("revoke", request{Name: &lost}).reply().Tokens) > 0 })
		logs("forged line")
		log := strings.TrimPrefix(a.log(), atStart)
		s.require(strings.Count(log, "\n") < locks/4, "there is no line for each lease", log)
		s.require(!strings.Contains(log, "\nforged line"), "names are quoted", log)
	})
}
