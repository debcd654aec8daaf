package main

// bug replaces one exact piece of text in the product's code.
type bug struct {
	name, file, sound, broken string
}

const (
	engine   = "lockengine/"
	commit   = "lockengine/internal/commit/"
	deadlock = "lockengine/internal/deadlock/"
	durable  = "lockengine/internal/durable/"
	inspect  = "lockengine/internal/inspect/"
	queue    = "lockengine/internal/queue/"
	recipe   = "lockengine/internal/recipe/"
	root     = "lockengine/internal/root/"
	session  = "lockengine/internal/session/"
)

var bugs = []bug{
	{
		"a deadline counted from receipt", "clientsdk/go/protocol/events.go",
		"	m.validFor = min(promise", "	sentAt = now\n	m.validFor = min(promise",
	},
	{
		"a live connection taken as proof of the session", session + "session.go",
		"	s.post(Ticked)\n", "	if s.connected {\n		s.proof.until = s.Now() + s.proof.timeout*49/50\n	}\n	s.post(Ticked)\n",
	},
	{
		"one write taken as proof of the session", session + "proof.go",
		"	if arrived {\n", "	if heard = write.Sent; true {\n",
	},
	{
		"an observer taken for a follower", session + "proof.go",
		"if h.Observers {", "if false {",
	},
	{
		"a hand-off without confirmation after a lease ran out", recipe + "fair.go",
		"func (f *Fair) Withdraw() { f.claim.Leave() }", "func (f *Fair) Withdraw() { f.Release() }",
	},
	{
		"a blind retry of a lost create", commit + "recover.go",
		"case bytes.Equal(fence.Data, fencedOff):", "case true:",
	},
	{
		"closing the session on shutdown", engine + "member.go",
		"case claims == 0 && m.healthy():", "case claims >= 0 && m.healthy():",
	},
	{
		"no margin for clock drift", session + "proof.go",
		"return span / 50", "return 0",
	},
	{
		"a reset stream frees a timed lease at once", "server/lease/stream.go",
		"case socketClosed && s.freeOnClose:", "case s.ttl != 0:",
	},
	{
		"a resume that looks like a release to watchers", queue + "replace.go",
		"Kind: store.SetData, Path: dir.Child(w.earlier[i].Name)", "Kind: store.Check, Path: dir.Child(w.earlier[i].Name)",
	},
	{
		"a resume that forgets the old promise", engine + "request.go",
		"now + spec.Resume.Remaining + DriftMargin(spec.Resume.Remaining)", "now",
	},
	{
		"a resume onto a session that may not last", engine + "resume.go",
		"case r.m.s.ProvenUntil() >= r.promisedUntil:", "case true:",
	},
	{
		"a delayed resume that steals the znode", engine + "resume.go",
		"f.Attempt >= r.spec.Resume.Attempt", "f.Attempt == r.spec.Resume.Attempt",
	},
	{
		"a resumed znode with a new token", queue + "claim.go",
		"= p.index, p.token, p.since", "= p.index, 0, p.since",
	},
	{
		"a resumed waiter sent to the back", engine + "request.go",
		"(ticket != nil || !spec.Unfair)", "ticket != nil",
	},
	{
		"a revoked lease that resumes", engine + "resume.go",
		"case f.Record.Revoked:", "case false:",
	},
	{
		"one token for a whole unfair turn", recipe + "recipe.go",
		"return p.Token() + h.Pass", "return p.Token()",
	},
	{
		"a semaphore that admits one too many", recipe + "fair.go",
		"ahead.Alike >= kind.Capacity()", "ahead.Alike >= kind.Capacity()+min(int(kind.Permits), 1)",
	},
	{
		"released said before the delete commits", recipe + "fair.go",
		"handedOn = handedOn && next != nil && next.Admitted()", "_ = next",
	},
	{
		"a join taken to follow the last whatever its number", queue + "complete.go",
		" && p.Seq == tail.Seq+1+int64(gatesOf(p))", "",
	},
	{
		"a view still trusted after one of its own znodes was taken", queue + "complete.go",
		"q.sight.needs, q.sight.tail = q.listing.sent+1, nil", "q.sight.tail = nil",
	},
	{
		"a listing trusted for a place that is newer", queue + "complete.go",
		"p.madeAfter, p.needs = p.q.listing.sent, p.q.listing.sent+1", "p.madeAfter, p.needs = p.q.listing.sent, max(p.q.listing.sent, 1)",
	},
	{
		"busy said on a lagging server's word", queue + "listing.go",
		"q.t.committer.Barrier(func() {", "q.t.s.Soon(func() {",
	},
	{
		"a read that shares an older one's answer", engine + "store/link/read.go",
		"r != nil && r.heardBefore == s.heard", "r != nil",
	},
	{
		"a directory that is never renewed", engine + "layout/znode.go",
		"RenewalSeq = 1 << 30", "RenewalSeq = 1 << 31",
	},
	{
		"a dead broker's directories left unswept", engine + "internal/sweep/scan.go",
		"node.Stat.Pzxid <= c.mark", "node.Stat.Pzxid < 0",
	},
	{
		"a session that outgrows its budget", engine + "member.go",
		"(m.engine.maxRequest+1)/2) - m.root.Cost()", "(m.engine.maxRequest+1)/2) * 2",
	},
	{
		"a replaced znode taken for a released one", inspect + "state.go",
		"	// What is ahead of a resumed, exclusive holder",
		"	znodes = slices.DeleteFunc(slices.Clone(znodes), func(z layout.Znode) bool { return z == znodes[0] && r.known[z.Name].Name == \"\" })\n//",
	},
	{
		"a repeated release that ends a turn which has been passed on", inspect + "release.go",
		"case z.Kind.IsTurn() && r.Passable > 0:", "case false:",
	},
	{
		"tokens raised without waiting out old promises", root + "root.go",
		"case slices.Contains(present, layout.QuarantineNode):", "case false:",
	},
	{
		"a floor that ends with its session", engine + "engine.go",
		"	e.tokenFloor()\n	e.orphans", "	e.floor = 0\n	e.orphans",
	},
	{
		"a removal that ignores the version", durable + "change.go",
		"{Kind: store.Delete, Path: z.path(), Version: z.version}", "store.Deletion(z.path())",
	},
	{
		"a count that starts from ZooKeeper's wall clock", durable + "keeper.go",
		"	if earlier != nil {\n", "	next.writtenBy = k.history.wallAt + time.Duration(stat.Mtime)*time.Millisecond - k.history.wall\n	if earlier != nil {\n",
	},
	{
		"a name seized in a directory that was there before", queue + "seize.go",
		"b.Add(store.Deletion(dir.Path))\n", "b.Add(store.Op{Kind: store.Create, Path: dir.Child(w.znodes[i].Name), Data: w.data[i]})\n			continue\n",
	},
	{
		"a release that ignores the minimum hold", durable + "lease.go",
		"remove: k.Loop.Now() >= z.minHoldEnds()}", "remove: true}",
	},
	{
		"a renewal past the maximum hold", durable + "lease.go",
		"if record.MaxHold > 0 {", "if false {",
	},
	{
		"a semaphore with a permit outside the cycle taken for deadlocked", deadlock + "look.go",
		"n.spare = true", "n.spare = false",
	},
	{
		"a wait failed for a hold that was only inherited", deadlock + "look.go",
		"c.Wait.Certain && !c.Ending", "!c.Ending",
	},
	{
		"a deadlock that is not confirmed", deadlock + "look.go",
		"goesOn = goesOn && yes", "_ = yes",
	},
	{
		"a waiter ahead that is no part of a deadlock", engine + "deadlock.go",
		"len(places) > 1 || barsReaders(p)", "len(places) > 1",
	},
}
