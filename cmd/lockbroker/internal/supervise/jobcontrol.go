package supervise

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// jobControl makes the holder's group and the command's look like one job to a shell.
type jobControl struct {
	terminal terminal
	command  group
	// interactive: the command gets the terminal whenever the job has it.
	interactive bool
	// suspending: the holder has passed on a SIGTSTP, and stops once the command has.
	suspending bool
}

func newJobControl() *jobControl {
	return &jobControl{
		terminal: openTerminal(group(syscall.Getpgrp())),
		// In a pipeline a neighbour such as a pager may need the terminal, so there the command
		// gets it only when it tries to use it.
		interactive: term.IsTerminal(syscall.Stdin) && term.IsTerminal(syscall.Stdout),
	}
}

func (j *jobControl) commandBelongsInForeground() bool {
	return j.interactive && j.terminal.heldBy(j.terminal.job)
}

// forwarding is called before a signal is passed to the command.
func (j *jobControl) forwarding(signal syscall.Signal) {
	switch signal {
	case syscall.SIGTSTP:
		j.suspending = true
	case syscall.SIGCONT:
		j.suspending = false
		if j.command != 0 && j.commandBelongsInForeground() {
			j.terminal.giveTo(j.command)
		}
	}
}

// commandStopped stops the job along with the command, or says that the command should go on.
func (j *jobControl) commandStopped(signal syscall.Signal) (resume bool) {
	job := j.terminal.job
	// The session leader's group has no shell above it that would ever continue it.
	session, _ := unix.Getsid(0)
	hasShell := group(session) != job

	switch {
	case signal == syscall.SIGTTIN || signal == syscall.SIGTTOU:
		j.interactive = true
		if j.terminal.heldBy(job) || j.terminal.heldBy(j.command) {
			return true
		}
		job.signal(syscall.SIGTTIN)
	case !hasShell:
		return signal == syscall.SIGTSTP
	case j.terminal.heldBy(j.command):
		j.terminal.giveTo(job)
		job.signal(syscall.SIGSTOP) // The holder catches SIGTSTP.
	case j.suspending:
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
	}
	return false
}
