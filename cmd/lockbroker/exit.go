package main

import (
	"errors"
	"fmt"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/cmd/lockbroker/internal/display"
)

// Exit codes: those from 64 to 77 follow sysexits.h, and the last two a shell.
const (
	exitFailure       = 1
	exitUsage         = 64
	exitMismatch      = 65
	exitUnavailable   = 69
	exitInternal      = 70
	exitLimit         = 73
	exitBusy          = 75
	exitLost          = 76
	exitDenied        = 77
	exitNotExecutable = 126
	exitNotFound      = 127
)

// errNo is the answer "no" to a question, which the command has printed already.
var errNo = exitError{code: exitFailure}

// exitError ends the program with a given code, and in silence if it has no cause.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string {
	if e.cause == nil {
		return ""
	}
	// It may quote a name, an owner or a broker.
	return display.Escape(e.cause.Error())
}

func usageError(format string, args ...any) error {
	return exitError{exitUsage, fmt.Errorf(format, args...)}
}

var exitCodeOfKind = map[error]int{
	lockbroker.ErrInvalid:     exitUsage,
	lockbroker.ErrMismatch:    exitMismatch,
	lockbroker.ErrUnavailable: exitUnavailable,
	lockbroker.ErrLimit:       exitLimit,
	lockbroker.ErrLost:        exitLost,
	lockbroker.ErrDenied:      exitDenied,
}

// clientError gives a client command's failure its exit code. That is never 1, which means "no".
func clientError(err error) error {
	if _, decided := errors.AsType[exitError](err); decided || err == nil {
		return err
	}
	if failure, ok := errors.AsType[*lockbroker.Error](err); ok && exitCodeOfKind[failure.Kind] != 0 {
		return exitError{exitCodeOfKind[failure.Kind], err}
	}
	return exitError{exitInternal, err}
}

func exitCode(err error) int {
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	return exitFailure
}
