package harness

import "syscall"

// DieWithParent has a child receive signal when the thread that starts it
// ends. The child gets its own process group, so that Ctrl-C reaches only the
// parent, which can then stop its children in order.
func DieWithParent(signal syscall.Signal) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: signal, Setpgid: true}
}
