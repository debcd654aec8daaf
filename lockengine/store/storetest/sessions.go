package storetest

import (
	"github.com/lockbroker/lockbroker/lockengine/store"
)

func testBreak(f fixture) {
	mine, theirs := f.dir+"/mine", f.dir+"/theirs"
	f.c.Commit(Ephemeral(mine), Create(theirs))
	f.watch(theirs, "old")
	first := f.c.Handshake()

	f.link.Break()
	f.c.Expect(Disconnected, "old changed")
	_, err := f.c.Multi(Delete(mine))
	equal(f, "Multi", err, store.ErrDisconnected)
	_, err = f.c.Get(mine)
	equal(f, "Get", err, store.ErrDisconnected)
	_, err = f.c.Watch(mine, "refused")
	equal(f, "Watch", err, store.ErrDisconnected)
	f.other.Commit(Set(theirs, ""), Delete(theirs))

	f.link.Mend()
	f.c.Expect(Connected)
	second := f.c.Handshake()
	equal(f, "session", second.SessionID, first.SessionID)
	equal(f, "the second handshake is later", second.SentAt > first.SentAt, true)
	equal(f, "owner", f.c.Read(mine).Stat.Owner, first.SessionID)
	f.watch(mine, "new")
	f.other.Commit(Delete(mine))
	f.c.Expect("new deleted")
	f.quiet()
}

func testExpiry(f fixture) {
	path := f.dir + "/a"
	f.c.Commit(Ephemeral(path))
	_, err := f.other.Watch(path, "a")
	equal(f, "Watch", err, nil)
	f.link.Expire()
	f.other.Expect("a deleted")
	f.c.Expect(Disconnected, Expired)
	f.expectSilence()
}

func testClose(f fixture) {
	path := f.dir + "/a"
	f.c.Commit(Ephemeral(path))
	f.watch(path, "own")
	f.c.Close()
	_, err := f.other.Get(path)
	equal(f, "Get", err, store.ErrNoNode)
	f.expectSilence()
}

func testAbandon(f fixture) {
	path := f.dir + "/a"
	f.c.Commit(Ephemeral(path))
	f.watch(f.dir, "dir")
	f.c.Loop.Do(func() {
		f.c.Session.Get(path, func(store.Node, error) { f.c.Note("an answer") })
		f.c.Session.Abandon()
	})
	f.c.Close()
	f.expectSilence()
	f.other.Read(path)
}

// expectSilence checks that a session which is over neither acts nor calls back.
func (f fixture) expectSilence() {
	f.Helper()
	late := f.dir + "/late"
	f.c.Loop.Do(func() {
		f.c.Session.Multi([]store.Op{Create(late)}, func([]store.Result, error) { f.c.Note("an answer") })
	})
	f.other.Commit(Set(f.dir, ""))
	_, err := f.other.Get(late)
	equal(f, "Get", err, store.ErrNoNode)
	f.c.ExpectNothing()
}
