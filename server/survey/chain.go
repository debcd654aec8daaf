package survey

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// maxChain bounds the names that one chain of waits is followed through.
	maxChain = 12
	// sharedFor is how long one reading of a name serves every page.
	sharedFor = time.Second
	// detailReadTime paces those readings.
	detailReadTime = time.Second / 2000
)

// Chain reads a name's whole queue, and then the holders of each name that a holder on the way waits
// for. It does not pass through a name that the caller may not read.
func (s *Survey) Chain(ctx context.Context, name string, mayRead func(name string) bool) ([]*Lock, error) {
	var chain []*Lock
	for names := []string{name}; len(chain) < len(names); {
		lock, err := s.details.read(ctx, detail{name: names[len(chain)], whole: len(chain) == 0})
		if err != nil {
			return nil, err
		}
		chain = append(chain, lock)
		for _, holder := range lock.Holders {
			for _, place := range holder.Awaited(lock.Name) {
				if len(names) < maxChain && mayRead(place.Name) && !slices.Contains(names, place.Name) {
					names = append(names, place.Name)
				}
			}
		}
	}
	return chain, nil
}

type detail struct {
	name  string
	whole bool
}

// details reads single names for all pages.
type details struct {
	reader Reader
	turn   turn

	mu     sync.Mutex
	recent map[detail]*Lock
}

func newDetails(reader Reader) *details {
	return &details{reader: reader, turn: newTurn(), recent: map[detail]*Lock{}}
}

func (d *details) read(ctx context.Context, key detail) (*Lock, error) {
	if lock := d.get(key); lock != nil {
		return lock, nil
	}
	leave, err := d.turn.take(ctx)
	if err != nil {
		return nil, err
	}
	if lock := d.get(key); lock != nil {
		leave(0)
		return lock, nil
	}
	// Once begun, it serves the next page too.
	state, err := d.reader.State(context.WithoutCancel(ctx), key.name, key.whole)
	defer leave(time.Duration(1+state.WaiterCount/childrenPerRead+readsFor(state)) * detailReadTime)
	if err != nil {
		return nil, err
	}
	lock := &Lock{State: state, ReadAt: time.Now()}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.recent[key] = lock
	time.AfterFunc(sharedFor, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.recent, key)
	})
	return lock, nil
}

func (d *details) get(key detail) *Lock {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.recent[key]
}
