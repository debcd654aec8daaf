package upgrade

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/clientsdk/scenarios/message"
	"github.com/lockbroker/lockbroker/test/harness"
)

// kinds has, for each name, a holder's request and that of a waiter that it keeps out.
var kinds = map[string]struct{ holder, waiter fields }{
	"fair":        {},
	"unfair":      {fields{"unfair": true}, fields{"unfair": true}},
	"fair-unfair": {nil, fields{"unfair": true}},
	"unfair-fair": {fields{"unfair": true}, nil},
	"reader":      {fields{"shared": true}, nil},
	"writer":      {nil, fields{"shared": true}},
	"downgraded":  {},
	"semaphore":   {fields{"permits": 1}, fields{"permits": 1}},
	"election":    {fields{"campaign": "a"}, fields{"campaign": "b"}},
	"several":     {fields{"names": []string{"several", "more"}}, fields{"names": []string{"several", "more"}}},
	"legacy/lock": {},
	// A name this long is kept in a hashed directory.
	strings.Repeat("é/", 150): {},
}

// contest is a holder and a waiter.
type contest struct{ holder, waiter call }

func named(name string, request fields) fields {
	if request["names"] != nil {
		return request
	}
	all := fields{"name": name}
	maps.Copy(all, request)
	return all
}

func contend(holders, waiters *client) map[string]contest {
	holders.t.Helper()
	contests := map[string]contest{}
	for name, kind := range kinds {
		holder := holders.hold(named(name, kind.holder))
		if name == "downgraded" {
			holder.onLease("downgrade").ok()
		}
		contests[name] = contest{holder, waiters.queue(named(name, kind.waiter))}
	}
	return contests
}

func TestEveryKindExcludesAcrossVersions(t *testing.T) {
	bothWays(t, func(t *testing.T, first, second version) {
		root := harness.UniqueRoot(t)
		here := first.connect(t, first.serve(t, root, harness.FreeAddr()).Addr())
		there := second.connect(t, second.serve(t, root, harness.FreeAddr()).Addr())
		for name, c := range contend(here, there) {
			there.isBusy(named(name, kinds[name].waiter))
			harness.Equal(t, name+" is current", there.isCurrent(name, c.holder.token()), true)
			passOn(c.holder, c.waiter)
			here.isBusy(named(name, kinds[name].holder))
		}

		holder := here.hold(fields{"name": "revoked"})
		there.start("revoke", fields{"name": "revoked"}).ok()
		harness.Equal(t, "the loss", holder.await("lost").Error.Reason, "REASON_REVOKED")
	})
}

func TestCounterLosesNoUpdateAcrossVersions(t *testing.T) {
	t.Parallel()
	const workers, times = 3, 20
	root := harness.UniqueRoot(t)
	var clients []*client
	for _, v := range []version{released, today} {
		clients = append(clients, v.connect(t, v.serve(t, root, harness.FreeAddr()).Addr()))
	}
	for _, unfair := range [][2]bool{{false, false}, {true, true}, {false, true}, {true, false}} {
		counter := harness.TempFile(t, "0")
		var counts []call
		for i := range 2 * workers {
			counts = append(counts, clients[i%2].start("count", fields{"name": "counter", "file": counter, "times": times, "unfair": unfair[i%2]}))
		}
		for _, count := range counts {
			count.ok()
		}
		total, err := os.ReadFile(counter)
		must(t, err)
		harness.Equal(t, "the counter", strings.TrimSpace(string(total)), strconv.Itoa(2*workers*times))
	}
}

// Only one broker serves at a time, so the clients' order of preference does not matter.
func TestLeasesMoveBetweenVersions(t *testing.T) {
	bothWays(t, func(t *testing.T, first, second version) {
		for _, sdk := range []version{released, today} {
			t.Run(sdk.name+" SDK", func(t *testing.T) {
				t.Parallel()
				root, addrs := harness.UniqueRoot(t), []string{harness.FreeAddr(), harness.FreeAddr()}
				broker := first.serve(t, root, addrs[0])
				c := sdk.connect(t, addrs...)
				contests := contend(c, c)

				next := second.serve(t, root, addrs[1])
				move(t, contests, next, func() {
					_, err := broker.Terminate()
					must(t, err)
				})
				move(t, contests, first.serve(t, root, addrs[0]), next.Kill)

				for _, c := range contests {
					passOn(c.holder, c.waiter)
				}
			})
		}
	})
}

// move stops a broker, and waits until its holders, and its fair waiters, have new znodes with their
// old tokens. A waiter's token stands for its place.
func move(t *testing.T, contests map[string]contest, to *harness.Broker, stop func()) {
	t.Helper()
	observer, err := lockbroker.New(lockbroker.Options{Address: to.Addr(), IgnoreEnvironment: true})
	must(t, err)
	defer observer.Close()
	znodesByToken := func(name string) map[message.Token]string {
		state, err := observer.Inspect(t.Context(), name)
		must(t, err)
		contenders := state.GetHolders()
		if kinds[name].waiter["unfair"] == nil {
			contenders = slices.Concat(contenders, state.GetWaiters())
		}
		znodes := map[message.Token]string{}
		for _, c := range contenders {
			znodes[message.Token(c.GetFencingToken())] = c.GetZnode()
		}
		return znodes
	}
	before := map[string]map[message.Token]string{}
	for name, c := range contests {
		harness.Eventually(t, name+" to show its holder", func() bool {
			before[name] = znodesByToken(name)
			return before[name][c.holder.token()] != "" && (len(before[name]) == 2 || kinds[name].waiter["unfair"] != nil)
		})
	}

	stop()
	for name, c := range contests {
		harness.Eventually(t, name+" to move", func() bool {
			after := znodesByToken(name)
			for token, znode := range before[name] {
				if after[token] == "" || after[token] == znode {
					return false
				}
			}
			return true
		})
		harness.Equal(t, name+" is held", c.holder.onLease("held").ok().Held, true)
	}
}
