package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/cmd/lockbroker/internal/display"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
	"github.com/lockbroker/lockbroker/lockengine/store/zkstore"
)

const slowWrite = 50 * time.Millisecond

type doctorCmd struct {
	serveCmd
}

// verdict is a problem if a broker would not serve, or not safely.
type verdict string

const (
	fine    verdict = "ok"
	warning verdict = "warning"
	problem verdict = "problem"
)

// checkup prints findings, and counts them.
type checkup struct {
	flags *serveCmd
	found map[verdict]int
}

func (c *doctorCmd) Run() error {
	st, b, err := c.prepare()
	if err != nil {
		return err
	}
	servers, root := st.Examine(context.Background(), layout.FormatNode)
	up := checkup{flags: &c.serveCmd, found: map[verdict]int{}}
	for _, server := range servers {
		up.server(server, servers)
	}
	if root != nil {
		fmt.Println("Root", display.Escape(b.config.Engine.Layout.Root))
		up.root(root)
	}
	if fmt.Printf("Problems: %d. Warnings: %d.\n", up.found[problem], up.found[warning]); up.found[problem] > 0 {
		return errNo
	}
	return nil
}

// say escapes its text, much of which is the server's.
func (c checkup) say(v verdict, subject, format string, args ...any) {
	c.found[v]++
	fmt.Printf("  %-8s %-16s %s\n", v, subject, display.Escape(fmt.Sprintf(format, args...)))
}

func (c checkup) server(r *zkstore.ServerReport, all []*zkstore.ServerReport) {
	if r.Address == "" || r.Address == r.Server {
		fmt.Println("Server", r.Server)
	} else {
		fmt.Println("Server", r.Server, "at", r.Address)
	}
	if r.Err != nil {
		v, subject := problem, "connection"
		if r.Rejected {
			subject = "session"
		} else if slices.ContainsFunc(all, func(other *zkstore.ServerReport) bool { return other.Server == r.Server && other.Err == nil }) {
			v = warning // the name has another address
		}
		c.say(v, subject, "%v", r.Err)
		return
	}
	c.version(r)
	c.say(fine, "authentication", "%s", c.flags.ZooKeeperSecurity.describe())
	c.timeout(r)
	c.requestLimit(r, all)
	if limit, _ := strconv.Atoi(r.Told["maxClientCnxns"]); limit > 0 && limit < c.flags.MaxSessions {
		c.say(warning, "connections", "maxClientCnxns is %d, and a busy broker opens up to %d: raise it, or lower --max-sessions", limit, c.flags.MaxSessions)
	}
	switch took := r.WriteTime.Round(10 * time.Microsecond); {
	case r.WriteErr != nil:
		c.say(problem, "writes", "%v", r.WriteErr)
	case took > slowWrite:
		c.say(warning, "write latency", "%v, and every lock waits that long: give ZooKeeper's log a faster disk, or run the broker nearer", took)
	case took > 0:
		c.say(fine, "write latency", "%v", took)
	}
}

func (c checkup) version(r *zkstore.ServerReport) {
	version, _, _ := strings.Cut(r.Told["Zookeeper version"], "-")
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor)
	switch {
	case len(r.Told) == 0:
		c.say(fine, "connection", "it answers, but does not allow srvr, so its version is not known")
	case major != 3 || minor < 6 || minor > 9:
		c.say(warning, "connection", "it is not Apache ZooKeeper 3.6 to 3.9, so lockbroker's guarantees have not been shown on it")
	default:
		c.say(fine, "connection", "ZooKeeper %s, %s", version, r.Told["Mode"])
	}
}

func (c checkup) timeout(r *zkstore.ServerReport) {
	const subject = "session timeout"
	asked := time.Duration(c.flags.SessionTimeout)
	tick, _ := time.ParseDuration(r.Told["tickTime"] + "ms")
	switch {
	case r.Timeout < 2*tick || (r.Observers && r.MinTimeout < 2*tick && r.Timeout < 4*tick):
		c.say(problem, subject, "%v is too short to be proven with a tickTime of %v: raise minSessionTimeout to two ticks", r.Timeout, tick)
	case r.Timeout < asked:
		c.say(warning, subject, "%v, not the %v asked for, so more leases are durable, which costs writes: raise maxSessionTimeout", r.Timeout, asked)
	case r.Timeout > asked:
		c.say(warning, subject, "%v, not the %v asked for, so a dead broker's locks stay longer: lower minSessionTimeout", r.Timeout, asked)
	case r.Observers && r.Timeout < 2*r.MinTimeout:
		c.say(warning, subject, "%v, of which less can be promised through observers: raise --session-timeout to %v", r.Timeout, 2*r.MinTimeout)
	case r.Timeout < 2*lockbroker.DefaultTTL:
		c.say(warning, subject, "%v makes leases of the default ttl durable, which costs writes: raise --session-timeout to twice the usual ttl", r.Timeout)
	default:
		c.say(fine, subject, "%v", r.Timeout)
	}
}

func (c checkup) requestLimit(r *zkstore.ServerReport, all []*zkstore.ServerReport) {
	const subject = "request limit"
	switch {
	case slices.ContainsFunc(all, func(other *zkstore.ServerReport) bool { return other.MaxRequest > r.MaxRequest }):
		c.say(problem, subject, "about %d KiB, so it may fail on what another server accepts: give all the same jute.maxbuffer", (r.MaxRequest+1)>>10)
	case r.MaxRequest < store.DefaultMaxRequest:
		c.say(warning, subject, "about %d KiB, so each session holds fewer locks: raise jute.maxbuffer to its default", (r.MaxRequest+1)>>10)
	default:
		c.say(fine, subject, "1 MiB or more")
	}
}

func (c checkup) root(r *zkstore.RootReport) {
	format, err := layout.ParseFormat(r.Data)
	switch {
	case r.Err != nil:
		c.say(problem, "access", "%v", r.Err)
	case r.Orphan:
		c.say(warning, "access", "its parent is missing. A broker would make both, but that was not tried: check the spelling")
	case r.Data == nil:
		c.say(fine, "format", "none yet: the first broker will set the root up")
	case err != nil:
		c.say(problem, "format", "%v: use the version of lockbroker that made it, or another --root", err)
	default:
		c.say(fine, "format", "%s", r.Data)
	}
	if r.Zxid > format.MaxZxid() {
		c.say(problem, "tokens", "%v", layout.EpochTooHigh(r.Zxid))
	}
	if r.Open {
		c.say(warning, "ACL", "%s, so any client can delete a holder's znode: to close it, give brokers credentials and a new root", r.ACL)
	} else if r.ACL != "" {
		c.say(fine, "ACL", "%s", r.ACL)
	}
	if strings.Contains(r.Quota, "HardLimit") && !errors.Is(r.Err, store.ErrQuota) {
		c.say(warning, "quota", "%s, of which %s is used. While it is full, leases cannot move and brokers cannot start: keep it ample", r.Quota, r.Usage)
	}
}
