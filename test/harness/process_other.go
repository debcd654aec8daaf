//go:build !linux

package harness

import "syscall"

// DieWithParent does nothing, as only Linux can signal a child when its parent
// dies. The child stays in its parent's process group, where Ctrl-C reaches it.
func DieWithParent(syscall.Signal) *syscall.SysProcAttr { return nil }
