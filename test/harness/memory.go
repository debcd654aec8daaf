package harness

import (
	"fmt"
	"os"
	"strings"
)

// StatusKiB reads one of the sizes that Linux gives for a process, such as VmRSS.
func StatusKiB(pid int, field string) (kib int, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err == nil {
		_, line, _ := strings.Cut(string(status), field+":")
		_, err = fmt.Sscan(line, &kib)
	}
	return kib, err
}
