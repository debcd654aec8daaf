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

const rereadAfter = time.Second

// reloading is what some files hold. They are read again on use, at most once a second, which also
// follows the symbolic links that Kubernetes swaps. A broken change keeps the last good content.
type reloading[T any] struct {
	paths []string
	parse func(contents ...[]byte) (T, error)
	log   *zap.Logger
	value atomic.Pointer[T]
	start time.Time
	// due is when to read next, counted from start.
	due atomic.Int64

	mu       sync.Mutex
	contents [][]byte
}

// load returns nil if the first path is empty.
func load[T any](log *zap.Logger, parse func(...[]byte) (T, error), paths ...string) (*reloading[T], error) {
	if paths[0] == "" {
		return nil, nil
	}
	r := &reloading[T]{paths: paths, parse: parse, log: log, start: time.Now()}
	_, err := r.read()
	return r, err
}

func (r *reloading[T]) get() T {
	if now := time.Since(r.start); int64(now) >= r.due.Load() && r.mu.TryLock() {
		r.due.Store(int64(now + rereadAfter))
		if changed, err := r.read(); err != nil {
			r.log.Error("keeping the previous content", zap.Error(err))
		} else if changed {
			r.log.Info("reloaded", zap.Strings("files", r.paths))
		}
		r.mu.Unlock()
	}
	return *r.value.Load()
}

func (r *reloading[T]) read() (changed bool, err error) {
	contents := make([][]byte, len(r.paths))
	for i, path := range r.paths {
		if contents[i], err = os.ReadFile(path); err != nil {
			return false, err
		}
	}
	if slices.EqualFunc(contents, r.contents, bytes.Equal) {
		return false, nil
	}
	r.contents = contents
	value, err := r.parse(contents...)
	if err != nil {
		return false, fmt.Errorf("%s: %w", strings.Join(r.paths, ", "), err)
	}
	r.value.Store(&value)
	return true, nil
}
