package gosdk

import (
	"context"
	"io"
	"log/slog"
	"strings"
	"testing"

	"google.golang.org/grpc/metadata"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

func TestTraceContextNeverBreaksACall(t *testing.T) {
	const parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	f := startFake(t)
	for state, want := range map[string]string{"a=1": "a=1", "a=\xff\n": "", "a=" + strings.Repeat("x", 100<<10): ""} {
		client := connect(t, lockbroker.Options{Address: f.addr, InjectTrace: func(_ context.Context, headers map[string]string) {
			headers["traceparent"], headers["tracestate"] = parent, state
		}})
		// With metadata, a lease has a call of its own.
		for _, ctx := range []context.Context{t.Context(), metadata.AppendToOutgoingContext(t.Context(), "tenant", "a")} {
			result := acquire(ctx, client)
			c, _ := f.acceptAcquire()
			header := func(name string) string {
				return strings.Join(metadata.ValueFromIncomingContext(c.stream.Context(), name), ",")
			}
			wantEqual(t, header("traceparent")+" "+header("tracestate"), parent+" "+want)
			c.fail(pb.Reason_REASON_BUSY)
			wantKind(t, await(t, result).err, lockbroker.ErrBusy)
		}
	}
}

func TestBlockedLogDelaysNothing(t *testing.T) {
	unread, log := io.Pipe()
	defer unread.Close()
	f := startFake(t)
	lease, c, first := f.hold(connect(t, lockbroker.Options{Address: f.addr, Logger: slog.New(slog.NewTextHandler(log, nil))}))
	c.move()
	c = f.acceptResume(first)
	c.lose(pb.Reason_REASON_REVOKED)
	await(t, async(func() any { return <-lease.Context().Done() }))
	wantKind(t, c.release(lease), lockbroker.ErrLost)
}
