package storetest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/store"
)

func sequential(prefix string) store.Op {
	return store.Op{Kind: store.Create, Path: prefix, Ephemeral: true, Sequential: true}
}

func testStat(f fixture) {
	path := f.dir + "/a"
	f.c.Commit(store.Op{Kind: store.Create, Path: path, Data: []byte("one"), Ephemeral: true})
	made := f.other.Read(path)
	zxid, ctime := made.Stat.Czxid, made.Stat.Ctime
	equal(f, "data", string(made.Data), "one")
	equal(f, "stat", made.Stat, store.Stat{Czxid: zxid, Mzxid: zxid, Pzxid: zxid, Ctime: ctime, Mtime: ctime, Owner: f.c.Handshake().SessionID})
	equal(f, "made just now", time.Since(time.UnixMilli(ctime)).Abs() < time.Hour, true)
	equal(f, "zxids rise", zxid > f.c.Read(f.dir).Stat.Czxid, true)

	set := f.c.Commit(Set(path, "two"))[0].Stat
	equal(f, "stat after SetData", f.other.Read(path).Stat, set)
	equal(f, "version", set.Version, 1)
	equal(f, "only Mzxid moves", set.Mzxid > zxid && set.Czxid == zxid, true)

	_, err := f.c.Get(f.dir + "/missing")
	equal(f, "Get", err, store.ErrNoNode)
	_, err = f.c.Children(f.dir + "/missing")
	equal(f, "Children", err, store.ErrNoNode)
}

func testSetDataSeesItsOwnMulti(f fixture) {
	results := f.c.Commit(
		sequential(f.dir+"/n-"), Set(f.dir, ""),
		sequential(f.dir+"/n-"), Set(f.dir, ""),
		Delete(f.dir+"/n-0000000000"), Set(f.dir, ""))
	for i, want := range []store.Stat{
		{Version: 1, Cversion: 1, NumChildren: 1},
		{Version: 2, Cversion: 2, NumChildren: 2},
		{Version: 3, Cversion: 3, NumChildren: 1},
	} {
		got := results[2*i+1].Stat
		made := f.c.Read(results[2].Path).Stat
		want.Czxid, want.Ctime, want.Mzxid, want.Mtime = got.Czxid, got.Ctime, made.Czxid, made.Ctime
		want.Pzxid = made.Czxid
		equal(f, "stat", got, want)
	}
	later := f.c.Commit(Delete(results[2].Path), Set(f.dir, ""))[1].Stat.Mzxid
	f.c.Commit(Set(f.dir, ""))
	equal(f, "Pzxid after a deletion", f.c.Read(f.dir).Stat.Pzxid, later)
}

func testSequenceCountsEveryCreate(f fixture) {
	f.c.Commit(Create(f.dir+"/plain"), Create(f.dir+"/gone"), Delete(f.dir+"/gone"))
	stat := f.c.Read(f.dir).Stat
	equal(f, "predicted number", (stat.Cversion+stat.NumChildren)/2, 2)
	made := f.c.Commit(sequential(f.dir + "/n-"))[0].Path
	equal(f, "path", made, f.dir+"/n-0000000002")

	children, err := f.other.Children(f.dir)
	equal(f, "Children", err, nil)
	slices.Sort(children)
	equal(f, "children", strings.Join(children, " "), "n-0000000002 plain")

	again := f.c.Commit(Delete(made), Delete(f.dir+"/plain"), Delete(f.dir), Create(f.dir), sequential(f.dir+"/n-"))
	equal(f, "path in a new directory", again[4].Path, f.dir+"/n-0000000000")
}

func testRefusedMultiChangesNothing(f fixture) {
	kept := f.dir + "/kept"
	f.c.Commit(Create(kept), Ephemeral(f.dir+"/old"))
	before := fmt.Sprint(f.c.Read(f.dir), f.c.Read(kept), f.c.Read(f.dir+"/old"))
	f.watch(kept, "kept")
	for _, refused := range []struct {
		op   store.Op
		want error
	}{
		{Create(kept), store.ErrNodeExists},
		{Create(f.dir + "/no/parent"), store.ErrNoNode},
		{Delete(f.dir + "/missing"), store.ErrNoNode},
		{Set(f.dir+"/missing", ""), store.ErrNoNode},
		{Delete(f.dir), store.ErrNotEmpty},
		{store.Op{Kind: store.Check, Path: f.dir + "/missing", Version: store.AnyVersion}, store.ErrNoNode},
		{store.Op{Kind: store.Check, Path: kept, Version: 0}, store.ErrBadVersion},
		{store.Op{Kind: store.SetData, Path: kept, Version: 2}, store.ErrBadVersion},
		{store.Op{Kind: store.Delete, Path: kept, Version: 0}, store.ErrBadVersion},
	} {
		_, err := f.c.Multi(sequential(f.dir+"/n-"), Set(kept, "x"), Delete(f.dir+"/old"), refused.op, Delete(kept))
		equal(f, "refusal", refusal(f, err), store.OpError{Index: 3, Err: refused.want})
	}
	equal(f, "the znodes", fmt.Sprint(f.c.Read(f.dir), f.c.Read(kept), f.c.Read(f.dir+"/old")), before)
	equal(f, "next path", f.c.Commit(sequential(f.dir + "/n-"))[0].Path, f.dir+"/n-0000000002")
	f.quiet()
}

func testRefusedPaths(f fixture) {
	f.c.Commit(Ephemeral(f.dir + "/e"))
	for _, name := range []string{"", ".", "..", "a\x01", "a\u0085", "\ue000", "\ufff0", "😀", "e/child"} {
		_, err := f.c.Multi(Set(f.dir, ""), Create(f.dir+"/"+name))
		equal(f, fmt.Sprintf("guilty operation for %q", name), refusal(f, err).Index, 1)
	}
	f.c.Commit(Create(f.dir + "/é 锁.."))
}

func testOpsMayBeReusedAtOnce(f fixture) {
	const count = 100
	f.c.Loop.Do(func() {
		ops := make([]store.Op, 1)
		for i := range count {
			ops[0] = Create(fmt.Sprint(f.dir, "/", i))
			f.c.Session.Multi(ops, func(_ []store.Result, err error) { f.c.Note(fmt.Sprint(err)) })
		}
	})
	f.c.Expect(slices.Repeat([]string{"<nil>"}, count)...)
	equal(f, "children", f.c.Read(f.dir).Stat.NumChildren, count)
}

func refusal(f fixture, err error) store.OpError {
	f.Helper()
	refused, ok := errors.AsType[*store.OpError](err)
	if !ok {
		f.Fatalf("got %v, want an OpError", err)
	}
	return *refused
}
