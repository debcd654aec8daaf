package supervise

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const clockWithSuspend = unix.CLOCK_MONOTONIC_RAW

func ownExecutable() (string, error) { return os.Executable() }

// On macOS launchd adopts and reaps every orphan, so only the command's group can be followed. No
// signal follows a parent's death.

func adoptOrphans()                      {}
func dieWithParent(*syscall.SysProcAttr) {}
func processTable() []process            { return nil }
func (process) isWatchdog() bool         { return false }
