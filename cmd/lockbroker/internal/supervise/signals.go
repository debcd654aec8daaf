package supervise

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// EndingSignals are the signals that ask a program to end.
func EndingSignals() []os.Signal {
	return []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM}
}

// passingSignals are the others that the command is sent.
var passingSignals = []os.Signal{
	syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGWINCH, syscall.SIGTSTP, syscall.SIGCONT,
}

// Catch is signal.Notify, except that under nohup(1) SIGHUP stays ignored, for the command too.
func Catch(caught chan<- os.Signal, signals ...os.Signal) {
	for _, s := range signals {
		if s != syscall.SIGHUP || !signal.Ignored(s) {
			signal.Notify(caught, s)
		}
	}
}

// InterruptJob passes a Ctrl-C that only the command saw to the script that started this process,
// and dies of it, because a shell goes on with its script after a child that exits normally. It
// returns if this process is a job of its own.
func InterruptJob() {
	if job := syscall.Getpgrp(); job != os.Getpid() {
		signal.Reset(syscall.SIGINT)
		group(job).signal(syscall.SIGINT)
		// The signal may be delivered to another thread a moment later.
		time.Sleep(time.Second)
	}
}

// SignalCode is the exit code that a shell reports for a process that signal ended.
func SignalCode(signal os.Signal) int {
	number, _ := signal.(syscall.Signal)
	return 128 + int(number)
}
