package main

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/clientsdk/go/address"
)

const (
	// scopeVariable tells a nested request what the runs around it hold, so that a deadlock can be found.
	scopeVariable = "LOCKBROKER_SCOPE"
	scopeFormat   = "%x:%x:%d:%x"
	// maxScope is the API's limit. It also keeps the variable within what a system can pass on.
	maxScope = 64
)

// scope has the innermost run's locks first.
type scope []enclosingLock

type enclosingLock struct {
	brokers uint32
	// session is that of the run, which ends all of its members before it lets go. It is 0 if the
	// lock may be given up or shared sooner.
	session uint32
	token   int64
	name    string
}

// inheritedScope leaves out what it cannot read, which costs no more than the finding of a deadlock.
func inheritedScope() (s scope) {
	for entry := range strings.FieldsSeq(os.Getenv(scopeVariable)) {
		var l enclosingLock
		if _, err := fmt.Sscanf(entry, scopeFormat, &l.brokers, &l.session, &l.token, &l.name); err == nil {
			s = append(s, l)
		}
	}
	return s
}

// with adds a run's own locks.
func (s scope) with(connection connectionFlags, names []string, tokens []int64, certain bool) scope {
	own := enclosingLock{brokers: connection.fingerprint()}
	if certain {
		own.session = sessionFingerprint()
	}
	var locks scope
	for i := range names {
		own.name, own.token = names[i], tokens[i]
		locks = append(locks, own)
	}
	return append(locks, s...)
}

func (s scope) String() string {
	var entries []string
	for _, l := range s[:min(len(s), maxScope)] {
		entries = append(entries, fmt.Sprintf(scopeFormat, l.brokers, l.session, l.token, l.name))
	}
	return strings.Join(entries, " ")
}

// options names the locks that are certain to outlast this process's wait, or else the others.
func (s scope) options(connection connectionFlags) []lockbroker.Option {
	var certain, uncertain []lockbroker.Option
	for _, l := range s {
		switch option := lockbroker.WhileHolding(l.name, l.token); {
		case l.brokers != connection.fingerprint():
		case l.session == sessionFingerprint():
			certain = append(certain, option)
		default:
			uncertain = append(uncertain, option)
		}
	}
	if certain == nil {
		return uncertain
	}
	return append(certain, lockbroker.FailOnDeadlock())
}

// fingerprint is the same for the same brokers, in any order and spelling.
func (f *connectionFlags) fingerprint() uint32 {
	addresses, _ := address.ParseList(cmp.Or(f.Addr, address.Default))
	return crc32.ChecksumIEEE([]byte(address.Canonical(addresses)))
}

// sessionFingerprint has the host in it, as the variable may be passed to a container or another machine.
func sessionFingerprint() uint32 {
	host, _ := os.Hostname()
	session, _ := unix.Getsid(0)
	return max(crc32.ChecksumIEEE(fmt.Append(nil, host, "/", session)), 1)
}
