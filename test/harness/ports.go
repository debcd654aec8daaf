package harness

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"syscall"
)

// Ports come from below the range that the kernel gives to outgoing
// connections, so that none takes the port of a server while it restarts.
const firstPort, portCount = 12000, 18000

// reservations holds the UDP twin of every port handed out, which keeps other
// test processes from choosing the same one.
var reservations struct {
	sync.Mutex
	sockets []net.PacketConn
}

// FreeAddr returns a loopback address that nothing listens on. No harness
// hands it out again while this process lives. It panics if there is none.
func FreeAddr() string {
	var err error
	for range 1000 {
		addr := fmt.Sprintf("127.0.0.1:%d", firstPort+rand.IntN(portCount))
		if err = reserve(addr); err == nil {
			return addr
		}
	}
	panic(fmt.Sprintf("no free loopback port: %v", err))
}

func reserve(addr string) error {
	twin, err := net.ListenPacket("udp", addr)
	if err != nil {
		return err
	}
	reservations.Lock()
	reservations.sockets = append(reservations.sockets, twin)
	reservations.Unlock()
	// A child forked just now would keep the trial listener open until its exec.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	trial, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	return trial.Close()
}

func port(addr string) string {
	_, p, _ := net.SplitHostPort(addr)
	return p
}
