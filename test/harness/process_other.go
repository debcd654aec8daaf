//go:build !linux

package harness

import "syscall"

// Only Linux can signal a child when its parent dies.
func dieWithParent(syscall.Signal) *syscall.SysProcAttr { return nil }
