package supervise

import (
	"os"
	"syscall"
)

func ownExecutable() (string, error) { return os.Executable() }

// On macOS launchd adopts and reaps every orphan, and no signal follows a parent's death.

func adoptOrphans()                      {}
func dieWithParent(*syscall.SysProcAttr) {}
func hasAdoptedWatchdog() bool           { return false }
