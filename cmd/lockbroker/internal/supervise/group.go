package supervise

import (
	"errors"
	"syscall"
	"time"
)

// pollInterval paces the wait for the last process, whose death no signal need announce.
const pollInterval = 5 * time.Millisecond

// group is a process group's id. Zero is no group.
type group int

func (g group) signal(signal syscall.Signal) {
	// To kill(2), zero would mean the caller's own group.
	if g != 0 {
		_ = syscall.Kill(-int(g), signal)
	}
}

func (g group) dead() bool {
	return g == 0 || errors.Is(syscall.Kill(-int(g), 0), syscall.ESRCH)
}

func ignore(int, syscall.WaitStatus) {}

// reap collects every child that has exited or stopped, and says whether any child is left.
func reap(changed func(pid int, status syscall.WaitStatus)) bool {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WUNTRACED, nil)
		if pid <= 0 {
			return !errors.Is(err, syscall.ECHILD)
		}
		changed(pid, status)
	}
}
