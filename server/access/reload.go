package access

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

// settleTime is how long a change must stand before it counts. Half of a file that is being written
// may be valid, and would shut out whoever is in the other half.
const settleTime = 100 * time.Millisecond

// reloading is what some files hold. Reading them anew, by path, also follows the symbolic links that
// Kubernetes swaps. A broken change keeps the last good content.
type reloading[T any] struct {
	paths []string
	parse func(contents ...[]byte) (T, error)
	log   *zap.Logger
	value atomic.Pointer[T]

	mu   sync.Mutex
	seen reading
}

type reading struct {
	contents [][]byte
	err      error
}

func (r reading) equal(other reading) bool {
	return slices.EqualFunc(r.contents, other.contents, bytes.Equal)
}

// load returns nil if the first path is empty.
func load[T any](log *zap.Logger, parse func(...[]byte) (T, error), paths ...string) (*reloading[T], error) {
	if paths[0] == "" {
		return nil, nil
	}
	r := &reloading[T]{paths: paths, parse: parse, log: log}
	return r, r.adopt(r.read())
}

// get never blocks.
func (r *reloading[T]) get() T { return *r.value.Load() }

// refresh reads the files, if there are any, and reports whether their value has changed.
func (r *reloading[T]) refresh() bool {
	if r == nil {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.read()
	if now.equal(r.seen) {
		return false
	}
	if time.Sleep(settleTime); !now.equal(r.read()) {
		return false
	}
	if err := r.adopt(now); err != nil {
		r.log.Error("keeping the previous content", zap.Error(err))
		return false
	}
	r.log.Info("reloaded", zap.Strings("files", r.paths))
	return true
}

func (r *reloading[T]) read() (all reading) {
	for _, path := range r.paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return reading{err: err}
		}
		all.contents = append(all.contents, content)
	}
	return all
}

func (r *reloading[T]) adopt(files reading) error {
	if r.seen = files; files.err != nil {
		return files.err
	}
	value, err := r.parse(files.contents...)
	if err != nil {
		return fmt.Errorf("%s: %w", strings.Join(r.paths, ", "), err)
	}
	r.value.Store(&value)
	return nil
}
