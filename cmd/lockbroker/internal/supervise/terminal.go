package supervise

import (
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// terminal is the controlling terminal. Without one, no group is ever in the foreground.
type terminal struct {
	fd    int
	job   group       // The holder's group, which the shell knows as the job.
	modes *term.State // As they were before the command started.
}

func openTerminal(job group) terminal {
	fd, _ := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC, 0)
	t := terminal{fd: fd, job: job}
	// A background job would see the modes of the shell's line editor.
	if t.heldBy(job) {
		t.modes, _ = term.GetState(fd)
	}
	return t
}

func (t terminal) foreground() group {
	id, _ := unix.IoctlGetInt(t.fd, unix.TIOCGPGRP)
	return group(id)
}

func (t terminal) heldBy(g group) bool { return g != 0 && t.foreground() == g }

// giveTo must not be called before the command has started, which would inherit the ignored signal.
func (t terminal) giveTo(g group) {
	signal.Ignore(syscall.SIGTTOU)
	_ = unix.IoctlSetPointerInt(t.fd, unix.TIOCSPGRP, int(g))
}

// reclaim returns the terminal to the job if the command had it, and says whether it did. Like a
// shell, it restores the modes only after a command that had no chance to do so itself.
func (t terminal) reclaim(command group, killed bool) bool {
	holder := t.foreground()
	if holder == 0 || holder != command && !holder.dead() {
		return false
	}
	t.giveTo(t.job)
	if killed && t.modes != nil {
		_ = term.Restore(t.fd, t.modes)
	}
	return true
}
