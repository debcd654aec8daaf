package faults

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/test/harness"
)

// scene is holder processes that know two brokers and use the first, and a waiter for each on the second.
type scene struct {
	failure
	t                    *testing.T
	zookeeper            *harness.ZooKeeper
	leader               *harness.Node
	conn                 *zk.Conn
	broker               *harness.Broker
	uplinks, holderLinks []*harness.Proxy
	client               *lockbroker.Client // of the second broker
	names, znodes        []string
	holders              []holderProcess
	waiters              []waiter
	began, repaired      time.Time
}

func setScene(t *testing.T, zookeeper *harness.ZooKeeper, f failure) *scene {
	leader, err := zookeeper.Leader()
	must(t, err)
	conn, root := zookeeper.Connect(t), harness.UniqueRoot(t)
	s := &scene{failure: f, t: t, zookeeper: zookeeper, leader: leader, conn: conn, uplinks: startProxies(t, zookeeper.Addrs())}
	socket, _ := socketAddress(t)
	s.broker = harness.StartServe(t, joinAddrs(s.uplinks), root, "--listen", harness.FreeAddr(), "--listen", socket)
	second := harness.StartServe(t, zookeeper.Addr(), root)
	s.client, s.holderLinks = newClient(t, second.Addr()), startProxies(t, []string{s.broker.Addr(), second.Addr()})

	job := holderJob{TellsOfResumes: true, Address: joinAddrs(s.holderLinks), StreamBound: f.streamBound}
	if f.unix {
		job.Address = socket
	} else if f.streamBound {
		job.Address = s.broker.Addr()
	}
	for i := range holdersPerRow {
		time.Sleep(holderStagger)
		job.Name = harness.RankedName(fmt.Sprint("lock-", i), job.Address)
		holder := startHolder(t, job)
		holder.await(t, "held")
		s.names, s.holders, s.waiters = append(s.names, job.Name), append(s.holders, holder), append(s.waiters, s.wait(job.Name))
		harness.Eventually(t, "the waiter to queue", func() bool { return len(queueOf(t, conn, root, job.Name)) == 2 })
		s.znodes = append(s.znodes, queueOf(t, conn, root, job.Name)[0])
	}
	time.Sleep(holderStagger / 2)
	return s
}

func (s *scene) wait(name string) waiter {
	w, ctx := make(waiter, 1), patiently(s.t)
	go func() {
		lease, err := s.client.Acquire(ctx, name)
		w <- outcome{lease, err, time.Now()}
	}()
	return w
}

func (s *scene) signalHolders(signal syscall.Signal) {
	for _, holder := range s.holders {
		holder.Signal(signal)
	}
}

// outcome is the row's last two cells. Holders that fared differently are told apart.
func (s *scene) outcome() string {
	var seen, granted tally
	for i, holder := range s.holders {
		_, lost := holder.first("lost")
		switch resumed, moved := holder.first("resumed"); {
		case !holder.Running():
			seen.add("Nothing")
		case lost || !s.repaired.IsZero():
			loss := holder.await(s.t, "lost")
			what := "Lost, with `" + strings.TrimPrefix(loss.Reason.String(), "REASON_") + "`,"
			if loss.Reason == 0 {
				what = "Its stream ends,"
			}
			seen.add(s.timed(what, loss.At))
		default:
			if s.waiters[i].requireWaiting(s.t); moved {
				seen.add(s.timed("Nothing: it keeps the lock, and has resumed", resumed.At))
			} else {
				seen.add("Nothing: it keeps the lock")
			}
			granted.add("When the holder releases")
			continue
		}
		granted.add(s.timed("", s.waiters[i].awaitGrant(s.t).at))
	}
	return seen.String() + " | " + granted.String()
}

// timed counts from the failure, or from its repair if that came before.
func (s *scene) timed(what string, at time.Time) (format string, after time.Duration) {
	if !s.repaired.IsZero() && at.After(s.repaired) {
		return what + " %s after " + s.repairName, at.Sub(s.repaired)
	}
	return what + " after %s", at.Sub(s.began)
}

// tally is sentences, each with the times at which it was true.
type tally struct {
	formats []string
	times   map[string][]time.Duration
}

func (t *tally) add(format string, times ...time.Duration) {
	if t.times == nil {
		t.times = map[string][]time.Duration{}
	}
	if !slices.Contains(t.formats, format) {
		t.formats = append(t.formats, format)
	}
	t.times[format] = append(t.times[format], times...)
}

func (t *tally) String() string {
	var sentences []string
	for _, text := range t.formats {
		if times := t.times[text]; len(times) > 0 {
			text = strings.TrimSpace(fmt.Sprintf(text, spread(slices.Min(times), slices.Max(times))))
		}
		sentences = append(sentences, strings.ToUpper(text[:1])+text[1:])
	}
	return strings.Join(sentences, ". Or: ")
}

func spread(least, most time.Duration) string {
	low, high, unit := fmt.Sprintf("%.1f", least.Seconds()), fmt.Sprintf("%.1f", most.Seconds()), " s"
	if most < time.Second {
		low, high, unit = fmt.Sprint(least.Milliseconds()), fmt.Sprint(most.Milliseconds()), " ms"
	}
	if low == high {
		return low + unit
	}
	return low + "–" + high + unit
}
