package lockbroker

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"
)

// One kind of trouble is logged at most this often, as it may hit thousands of leases at once.
const logInterval = 5 * time.Second

// topic logs one kind of trouble.
type topic struct {
	mu       sync.Mutex
	loggedAt time.Time
	skipped  int
}

// topics are those of a client. Each broker has its own besides.
type topics struct{ lost, retrying, unconfirmed, steppedDown topic }

// log writes to out, or if that is nil to the default logger of the moment.
func (t *topic) log(out *slog.Logger, level slog.Level, message string, attributes ...any) {
	if out = cmp.Or(out, slog.Default()); !out.Enabled(context.Background(), level) {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.loggedAt) < logInterval {
		t.skipped++
		return
	}
	if t.skipped > 0 {
		attributes = append(attributes, "skipped", t.skipped)
	}
	t.loggedAt, t.skipped = time.Now(), 0
	// A log that blocks must not delay a heartbeat, or the news of a loss.
	go out.Log(context.Background(), level, "lockbroker: "+message, attributes...)
}

func (c *Client) warn(t *topic, message, name string, err error) {
	t.log(c.logger, slog.LevelWarn, message, "name", name, "error", err)
}
