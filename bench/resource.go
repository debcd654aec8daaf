package main

import (
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
)

var (
	errOverlap    = errors.New("two clients held the lock at once")
	errStaleToken = errors.New("a fencing token did not rise")
)

// resource is what a lock protects. It notices when the lock fails to.
type resource struct {
	name      string
	inUse     atomic.Bool
	lastToken atomic.Int64
}

// use is the critical section. A lock without fencing tokens passes 0.
func (r *resource) use(token int64) error {
	if r.inUse.Swap(true) {
		return fmt.Errorf("%s: %w", r.name, errOverlap)
	}
	defer r.inUse.Store(false)
	runtime.Gosched() // let a second holder in, if there is one
	if last := r.lastToken.Swap(token); token != 0 && token <= last {
		return fmt.Errorf("%s: %w: %d after %d", r.name, errStaleToken, token, last)
	}
	return nil
}
