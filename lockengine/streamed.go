package lockengine

import "github.com/lockbroker/lockbroker/lockengine/internal/fault"

// streamed counts the names that streams hold or await durably. They take no room in a session, but
// each heartbeat of a holder is a write, and holders would lose their leases if those fell behind.
type streamed struct {
	names    int
	byTenant map[string]int
}

func (c *streamed) add(tenant string, names int) {
	c.names += names
	if c.byTenant[tenant] += names; c.byTenant[tenant] == 0 {
		delete(c.byTenant, tenant)
	}
}

func (r *Request) needsRenewing() bool { return r.durable && !r.spec.Detached }

func (e *Engine) objectionToStreamed(tenant string, names int) *Error {
	switch limit := e.config.MaxDurableStreams; {
	case e.streamed.names+names > limit:
		return fault.Errorf(LimitExceeded, "the broker's streams have %d durable leases (--max-durable-streams)", limit)
	case e.streamed.byTenant[tenant]+names > max(limit*e.config.ClientShare/100, 1):
		return fault.Errorf(LimitExceeded, "this client has %d%% of the broker's durable leases (--client-share of --max-durable-streams)", e.config.ClientShare)
	default:
		return nil
	}
}
