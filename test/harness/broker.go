package harness

import (
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

// Broker is a lockbroker serve or lockbroker dev process.
type Broker struct {
	*Process
	listeners int
	addrs     atomic.Pointer[[]string]
}

// StartServe starts a broker on the given ZooKeeper addresses and root, and
// waits until it can grant.
func StartServe(t testing.TB, zookeeper, root string, flags ...string) *Broker {
	t.Helper()
	b := StartBroker(t, append([]string{"serve", "--zookeeper", zookeeper, "--root", root}, flags...)...)
	Must(t, b.AwaitServing())
	return b
}

// StartDev starts a broker on an in-memory store, and waits until it can grant.
func StartDev(t testing.TB, flags ...string) *Broker {
	t.Helper()
	b := StartBroker(t, append([]string{"dev"}, flags...)...)
	Must(t, b.AwaitServing())
	return b
}

// StartBroker is LaunchBroker for a test. Unlike StartServe it does not wait
// for the broker to be healthy, so it suits TLS and an absent ZooKeeper.
func StartBroker(t testing.TB, args ...string) *Broker {
	t.Helper()
	return StartBrokerOf(t, Binary(t), args...)
}

// StartBrokerOf is StartBroker with another build of lockbroker.
func StartBrokerOf(t testing.TB, binary string, args ...string) *Broker {
	t.Helper()
	b, err := launchBroker(binary, args)
	Must(t, err)
	b.endWith(t)
	return b
}

// LaunchBroker runs lockbroker with args and waits until it listens. Without a
// --listen among args it listens on a FreeAddr. The caller must Kill it.
func LaunchBroker(args ...string) (*Broker, error) {
	path, err := BuildBinary()
	if err != nil {
		return nil, err
	}
	return launchBroker(path, args)
}

func launchBroker(path string, args []string) (b *Broker, err error) {
	b = &Broker{}
	for _, arg := range args {
		if arg == "--listen" || strings.HasPrefix(arg, "--listen=") {
			b.listeners++
		}
	}
	if b.listeners == 0 {
		args, b.listeners = append(slices.Clone(args), "--listen", FreeAddr()), 1
	}
	if b.Process, err = LaunchProcess(Command{Path: path, Args: args}); err != nil {
		return nil, err
	}
	if err := b.awaitListening(0); err != nil {
		b.Kill()
		return nil, err
	}
	return b, nil
}

var listeningLine = regexp.MustCompile(`(?m)^listening on (.+)\n`)

// awaitListening reads the addresses from standard output, from offset on.
func (b *Broker) awaitListening(offset int) error {
	return b.await("the broker to listen", func() bool {
		var addrs []string
		for _, match := range listeningLine.FindAllStringSubmatch(b.Stdout()[offset:], -1) {
			addrs = append(addrs, match[1])
		}
		if len(addrs) < b.listeners {
			return false
		}
		b.addrs.Store(&addrs)
		return true
	})
}

// Addr is the address of the first listener.
func (b *Broker) Addr() string { return b.Addrs()[0] }

// Addrs are the addresses of all listeners.
func (b *Broker) Addrs() []string { return *b.addrs.Load() }

// Restart kills the broker if it is running, starts it again, and waits until
// it listens. The address stays the same, unless port 0 was asked for.
func (b *Broker) Restart() error {
	b.Kill()
	offset := len(b.Stdout())
	if err := b.start(); err != nil {
		return err
	}
	return b.awaitListening(offset)
}
