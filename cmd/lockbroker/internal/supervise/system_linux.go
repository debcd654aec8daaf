package supervise

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const clockWithSuspend = unix.CLOCK_BOOTTIME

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

func processTable() (table []process) {
	// The /proc of another pid namespace would give the numbers of the wrong processes.
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return nil
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// It reads "PID (NAME) STATE PARENT GROUP SESSION …", and the name may hold anything.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		open, end := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
		p, state := process{pid: pid}, ""
		if _, err := fmt.Sscan(string(stat[end+1:]), &state, &p.parent, &p.group, &p.session); err == nil {
			p.name, p.zombie = string(stat[open+1:end]), state == "Z"
			table = append(table, p)
		}
	}
	return table
}

func (p process) isWatchdog() bool {
	arguments, _ := os.ReadFile("/proc/" + strconv.Itoa(p.pid) + "/cmdline")
	return bytes.HasPrefix(arguments, []byte(watchdogName+"\x00"))
}
