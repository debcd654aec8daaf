package supervise

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// ErrWatchdogDied means that the command was killed, or never started, because its watchdog died.
var ErrWatchdogDied = errors.New("the watchdog process died, so the command was ended")

// Command is what to run. It inherits this process's open descriptors.
type Command struct {
	Path string
	Args []string
	Env  []string
	// NotifyFD, unless zero, is a descriptor of the command's. Notified is called when the command
	// first writes to it.
	NotifyFD int
	Notified func()
	// Signals are passed to the command's group. The caller catches the EndingSignals.
	Signals chan os.Signal
}

// Lease is the time within which the command may run.
type Lease interface {
	Deadline() time.Time
	// Extended is closed when the deadline next moves.
	Extended() <-chan struct{}
	// Context ends when the lease is lost.
	Context() context.Context
}

// Result says how the command ended.
type Result struct {
	// Code is the command's exit code, or 128 plus the signal that ended it.
	Code int
	// CutShort means that it was ended, or never started, because the lease was lost or nearly over.
	CutShort bool
	// Interrupted means that it died of a Ctrl-C which this process's group did not see.
	Interrupted bool
	// Ended names the processes whose end nobody would expect: after an exit all that were still
	// running, and otherwise the daemons.
	Ended []string
}

// Supervisor is the holder's handle on a watchdog. It runs one command.
type Supervisor struct {
	watchdog *os.Process
	link     *link
	// neighbours are children from before this program was executed, as after `service & exec lockbroker`.
	neighbours []process
}

// Start starts a watchdog. Call it before asking for the lock, so that the two delays overlap.
func Start() (*Supervisor, error) {
	executable, err := ownExecutable()
	if err != nil {
		return nil, err
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	// The watchdog inherits its end where it is. Moving it to 3 would displace a descriptor that is
	// meant for the command, such as make's job server.
	defer unix.Close(ends[1])
	link, err := newLink(ends[0])
	if err != nil {
		return nil, err
	}
	adoptOrphans()
	var neighbours []process
	if reap(ignore) {
		neighbours = descendants(nobody)
	}
	watchdog, err := os.StartProcess(executable,
		[]string{watchdogName, strconv.Itoa(ends[1]), strconv.Itoa(syscall.Getpgrp())},
		&os.ProcAttr{
			// It starts sooner with fewer threads. The command's environment comes with the order to start it.
			Env:   append([]string{"GOMAXPROCS=1"}, os.Environ()...),
			Files: []*os.File{os.Stdin, os.Stdout, os.Stderr},
			Sys:   &syscall.SysProcAttr{Setpgid: true},
		})
	if err != nil {
		return nil, errors.Join(err, link.file.Close())
	}
	return &Supervisor{watchdog: watchdog, link: link, neighbours: neighbours}, nil
}

// KeepOpen stops conn from closing, even if this process dies, until the command is dead.
func (s *Supervisor) KeepOpen(conn syscall.Conn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var sendErr error
	err = raw.Control(func(fd uintptr) { sendErr = s.link.sendSocket(int(fd)) })
	if err = errors.Join(err, sendErr); err != nil {
		return fmt.Errorf("hand the socket to the watchdog: %w", err)
	}
	return nil
}

// Run runs the command and returns when it and its descendants are dead. If the command cannot be started,
// the error is an *fs.PathError.
func (s *Supervisor) Run(command Command, lease Lease) (Result, error) {
	if lease.Context().Err() != nil {
		return Result{CutShort: true}, nil
	}
	Catch(command.Signals, passingSignals...)
	job := newJobControl()
	extended, lost := lease.Extended(), lease.Context().Done()
	plan := schedule{}.extendedTo(lease.Deadline)
	s.link.send(order{Schedule: &plan, Start: &launch{
		Path:       []byte(command.Path),
		Args:       convert[[]byte](command.Args),
		Env:        convert[[]byte](command.Env),
		Foreground: job.commandBelongsInForeground(),
		NotifyFD:   command.NotifyFD,
	}})

	interruptForwarded := false
	forward := func(signal syscall.Signal) {
		interruptForwarded = interruptForwarded || signal == syscall.SIGINT
		job.forwarding(signal)
		s.link.send(order{Signal: signal})
	}
	overdue := time.NewTimer(plan.term().nap())
	events := receive[event](s.link)
	for {
		select {
		case <-extended:
			extended = lease.Extended()
			plan = plan.extendedTo(lease.Deadline)
			s.link.send(order{Schedule: &plan})
			overdue.Reset(plan.term().nap())
		case <-lost:
			lost = nil
			s.link.send(order{End: true})
		case <-overdue.C:
			if nap := plan.term().nap(); nap > 0 {
				overdue.Reset(nap)
			} else {
				_ = s.watchdog.Signal(syscall.SIGCONT) // In case someone has stopped it.
			}
		case caught := <-command.Signals:
			if signal, ok := caught.(syscall.Signal); ok {
				forward(signal)
			}
		case event, watchdogAlive := <-events:
			switch {
			case !watchdogAlive:
				s.killUnguarded(job)
				return Result{}, ErrWatchdogDied
			case event.Started != 0:
				job.command = event.Started
			case event.Stopped != 0 && job.commandStopped(event.Stopped):
				forward(syscall.SIGCONT)
			case event.Notified:
				go command.Notified()
			case event.Finished != nil:
				return event.Finished.result(command.Path, interruptForwarded)
			}
		}
	}
}

// Close ends the watchdog. Do not call it during Run.
func (s *Supervisor) Close() {
	_ = s.link.file.Close()
	_ = s.watchdog.Kill()
	_, _ = s.watchdog.Wait()
}

func (s *Supervisor) killUnguarded(job *jobControl) {
	isNeighbour := func(p process) bool {
		return slices.ContainsFunc(s.neighbours, func(neighbour process) bool { return neighbour.pid == p.pid })
	}
	for !job.command.dead() || len(descendants(isNeighbour)) > 0 {
		kill(job.command, isNeighbour)
		time.Sleep(pollInterval)
		reap(ignore)
	}
	job.terminal.reclaim(job.command, true)
}

func (o *outcome) result(path string, interruptForwarded bool) (Result, error) {
	if o.StartError != 0 {
		return Result{}, &fs.PathError{Op: "run", Path: path, Err: o.StartError}
	}
	if !o.Status.Signaled() {
		return Result{Code: o.Status.ExitStatus(), CutShort: o.CutShort, Ended: o.Ended}, nil
	}
	return Result{
		Code:        SignalCode(o.Status.Signal()),
		CutShort:    o.CutShort,
		Interrupted: o.Status.Signal() == syscall.SIGINT && o.HadTerminal && !interruptForwarded,
		Ended:       o.Ended,
	}, nil
}
