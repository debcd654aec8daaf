package main

import (
	"errors"
	"fmt"
)

// Exit codes, from sysexits.h where it has one.
const (
	exitFailure = 1
	exitUsage   = 64
)

// exitError ends the program with a given code, and in silence if it has no cause.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

func usageError(format string, args ...any) error {
	return exitError{exitUsage, fmt.Errorf(format, args...)}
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
