package supervise

import (
	"bytes"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// ownExecutable is right even if the file has been replaced since the program started.
func ownExecutable() (string, error) { return "/proc/self/exe", nil }

// adoptOrphans lets this process reap its descendants. A zombie counts as a member of its group,
// and a container's first process may never reap it.
func adoptOrphans() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

// dieWithParent covers the command itself if the holder and the watchdog are killed together.
func dieWithParent(attributes *syscall.SysProcAttr) {
	attributes.Pdeathsig = syscall.SIGKILL
}

// hasAdoptedWatchdog says whether a nested holder has died and left its watchdog at work. That one's
// command is in another group, but it relies on our lease too.
func hasAdoptedWatchdog() bool {
	ownChild := []byte("\nPPid:\t" + strconv.Itoa(os.Getpid()) + "\n")
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		process := "/proc/" + entry.Name()
		status, _ := os.ReadFile(process + "/status")
		if !bytes.Contains(status, ownChild) {
			continue
		}
		arguments, _ := os.ReadFile(process + "/cmdline")
		if bytes.HasPrefix(arguments, []byte(watchdogName+"\x00")) {
			return true
		}
	}
	return false
}
