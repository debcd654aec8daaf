package storetest

import (
	"errors"

	"github.com/lockbroker/lockbroker/lockengine/store"
)

func testWatchFiresOnce(f fixture) {
	path := f.dir + "/a"
	f.c.Commit(Create(path))
	f.watch(path, "first")
	f.other.Commit(Create(path+"/child"), Delete(path+"/child"))
	f.quiet()
	f.other.Commit(Set(path, "1"))
	f.other.Commit(Set(path, "2"))
	f.c.Expect("first changed")
	f.watch(path, "second")
	f.other.Commit(Delete(path))
	f.c.Expect("second deleted")
	f.quiet()
}

// A resume relies on this to keep the next waiter from taking it for a release.
func testSetThenDeleteIsOnlyChanged(f fixture) {
	path := f.dir + "/a"
	f.c.Commit(Create(path))
	f.watch(path, "a")
	f.other.Commit(Set(path, ""), Delete(path))
	f.c.Expect("a changed")
	f.quiet()
}

// A join without a setData relies on this to tell that its directory is still the same.
func testEventPrecedesLaterAnswers(f fixture) {
	path, marker := f.dir+"/a", f.dir+"/marker"
	f.c.Commit(Create(path))
	for range 100 {
		f.watch(path, "a")
		f.other.Loop.Do(func() {
			f.other.Session.Multi([]store.Op{Delete(path), Create(path), Create(marker)}, func([]store.Result, error) {})
		})
		var race func()
		race = func() {
			f.c.Session.Multi([]store.Op{Delete(marker)}, func(_ []store.Result, err error) {
				if errors.Is(err, store.ErrNoNode) {
					f.c.Loop.After(0, race)
				} else {
					f.c.Note("answered")
				}
			})
		}
		f.c.Loop.Do(race)
		f.c.Expect("a deleted", "answered")
	}
}

func testWatchOfNothingNeverFires(f fixture) {
	path := f.dir + "/a"
	_, err := f.c.Watch(path, "data")
	equal(f, "Watch", err, store.ErrNoNode)
	_, err = f.c.WatchChildren(path, "children")
	equal(f, "WatchChildren", err, store.ErrNoNode)
	f.other.Commit(Create(path))
	f.watch(path, "later")
	f.other.Commit(Delete(path))
	f.c.Expect("later deleted")
	f.quiet()
}

func testSubscribersShareAWatch(f fixture) {
	path := f.dir + "/a"
	f.c.Commit(Create(path))
	f.c.Loop.Do(func() {
		for _, label := range []string{"never", "one", "two", "never"} {
			cancel := f.c.Session.Watch(path, func(store.Node, error) { f.c.Note(label + " read") }, f.c.noter(label))
			if label == "never" {
				cancel()
			}
		}
	})
	f.c.Expect("one read", "two read")
	f.watch(path, "cancelled")()
	f.watch(path, "three")
	f.other.Commit(Delete(path))
	f.c.Expect("one deleted", "two deleted", "three deleted")
	f.quiet()
}

func testWatchChildren(f fixture) {
	path := f.dir + "/a"
	f.c.Commit(Create(path))
	for wantChildren, change := range []store.Op{Create(path + "/x"), Delete(path + "/x"), Delete(path)} {
		children, err := f.c.WatchChildren(path, "list")
		equal(f, "WatchChildren", err, nil)
		equal(f, "children", len(children), wantChildren%2)
		f.other.Commit(Set(path, ""))
		f.quiet()
		f.other.Commit(change)
		f.c.Expect("list changed")
	}
}
