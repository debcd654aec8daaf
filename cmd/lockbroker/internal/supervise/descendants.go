package supervise

import (
	"fmt"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// process is a row of the system's process table.
type process struct {
	pid, parent, session int
	group                group
	name                 string
	zombie               bool
}

func (p process) String() string { return fmt.Sprintf("%s (pid %d)", p.name, p.pid) }

// isDaemon reports whether the process has left this one's session.
func (p process) isDaemon() bool {
	session, _ := unix.Getsid(0)
	return p.session != session
}

// descendants lists all below this process, except those that are spared and all below them. As
// this process adopts orphans, nothing gets away from under it. A look may miss a process that is
// just being born, but then it still finds an ancestor, dead or alive.
func descendants(spared func(process) bool) []process {
	children := map[int][]process{}
	for _, p := range processTable() {
		children[p.parent] = append(children[p.parent], p)
	}
	found := []process{{pid: os.Getpid()}}
	for i := 0; i < len(found); i++ {
		found = append(found, slices.DeleteFunc(children[found[i].pid], spared)...)
		delete(children, found[i].pid)
	}
	return found[1:]
}

func nobody(process) bool { return false }

// kill leaves the watchdog of a nested run to exit by itself, as it keeps that run's lock until its
// own command is dead.
func kill(command group, spared func(process) bool) {
	command.signal(syscall.SIGKILL)
	for _, p := range descendants(spared) {
		if !p.isWatchdog() {
			_ = syscall.Kill(p.pid, syscall.SIGKILL)
		}
	}
}

// terminate signals the command's group, and those of others that are outside it.
func terminate(command group, others []process) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGCONT} { // A stopped process would not see the TERM.
		command.signal(signal)
		for _, p := range others {
			if p.group != command {
				_ = syscall.Kill(p.pid, signal)
			}
		}
	}
}
