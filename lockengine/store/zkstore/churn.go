package zkstore

import (
	"sync"
	"time"
)

// A session that lasts for maxYouth, or for its timeout, was not lost young.
const maxYouth = 10 * time.Second

// churn delays new sessions while one after another is lost young, whatever the reason.
type churn struct {
	mu sync.Mutex
	// pause counts from lostAt.
	pause  time.Duration
	lostAt time.Time
}

// ended takes a session that had connected at began.
func (c *churn) ended(began time.Time, timeout time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Sessions that were open side by side count once.
	if time.Since(began) >= min(timeout, maxYouth) || began.Before(c.lostAt) {
		return
	}
	if began.Sub(c.lostAt) > 2*maxRejectedPause {
		c.pause = 0
	}
	c.pause, c.lostAt = min(max(2*c.pause, firstPause), maxRejectedPause), time.Now()
}

func (c *churn) delay() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Until(c.lostAt.Add(c.pause))
}
