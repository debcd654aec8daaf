package main

// bug replaces one exact piece of text in the product's code.
type bug struct {
	name, file, sound, broken string
}

var bugs = []bug{
	{
		"a deadline counted from receipt", "clientsdk/go/protocol/events.go",
		"	m.validFor = min(promise", "	sentAt = now\n	m.validFor = min(promise",
	},
	{
		"a live connection taken as proof of the session", "lockengine/session.go",
		"	if !s.proven() {\n", "	if s.connected {\n		s.proof.until = now + timeout - DriftMargin(timeout)\n	}\n	if !s.proven() {\n",
	},
	{
		"one write taken as proof of the session", "lockengine/proof.go",
		"	if p.pending {\n", "	p.pending, p.heard = true, write.sent\n	if p.pending {\n",
	},
	{
		"a hand-off without confirmation after a lease ran out", "lockengine/claim.go",
		"c.released = explicit && wasPlaced", "c.released = wasPlaced",
	},
	{
		"a blind retry of a lost create", "lockengine/recover.go",
		"l.findResults(b, fence.Stat)", "l.version = fence.Stat.Version\nl.resume(b.writes)",
	},
	{
		"closing the session on shutdown", "lockengine/session.go",
		"case s.claims == 0 && s.connected:", "case s.connected:",
	},
	{
		"no margin for clock drift", "lockengine/proof.go",
		"return span / 50", "return 0",
	},
	{
		"a reset stream frees a timed lease at once", "server/lease/stream.go",
		"case socketClosed && s.freeOnClose:", "case s.ttl != 0:",
	},
	{
		"a resume that looks like a release to watchers", "lockengine/replace.go",
		"Kind: store.SetData, Path: dir + swap.old.Name", "Kind: store.Check, Path: dir + swap.old.Name",
	},
	{
		"a resume that forgets the old promise", "lockengine/request.go",
		"now + spec.Resume.Remaining + DriftMargin(spec.Resume.Remaining)", "now",
	},
	{
		"a resume onto a session that may not last", "lockengine/resume.go",
		"r.ticket == nil || r.s.proof.until >= r.promisedUntil", "true",
	},
	{
		"a delayed resume that steals the znode", "lockengine/resume.go",
		"f.Attempt >= r.spec.Resume.Attempt", "f.Attempt == r.spec.Resume.Attempt",
	},
	{
		"a resumed znode with a new token", "lockengine/claim.go",
		"= e.index, e.token, e.since", "= e.index, 0, e.since",
	},
	{
		"a resumed waiter sent to the back", "lockengine/request.go",
		"(r.ticket != nil || !r.spec.Unfair)", "r.ticket != nil",
	},
	{
		"a revoked lease that resumes", "lockengine/resume.go",
		"case f.record.Revoked:", "case false:",
	},
	{
		"one token for a whole unfair turn", "lockengine/request.go",
		"return e.token + r.pass", "return e.token",
	},
	{
		"a semaphore that admits one too many", "lockengine/fair.go",
		"t.count < kind.Capacity()", "t.count < kind.Capacity()+min(int(kind.Permits), 1)",
	},
	{
		"released said before the delete commits", "lockengine/claim.go",
		"handedOn = handedOn && next != nil && next.clear && !next.leaving()", "_ = next",
	},
	{
		"a new directory taken for the watched one", "lockengine/solitude.go",
		"func(store.Event) { alone.end() }", "func(store.Event) {}",
	},
	{
		"a join taken to be alone whatever its number", "lockengine/solitude.go",
		"q.solitude.watched && e.Seq == q.solitude.nextSeq+int64(gatesOf(e))", "true",
	},
	{
		"busy said on a lagging server's word", "lockengine/busy.go",
		"r.s.lane.barrier(func() {", "r.s.loop.Soon(func() {",
	},
	{
		"a read that shares an older one's answer", "lockengine/store/link/read.go",
		"r != nil && r.heardBefore == s.heard", "r != nil",
	},
	{
		"a directory that is never renewed", "lockengine/renewal.go",
		"renewalSeq  = 1 << 30", "renewalSeq  = 1 << 31",
	},
	{
		"a dead broker's directories left unswept", "lockengine/sweep.go",
		"if bucket == layout.Buckets {", "if bucket == 0 {",
	},
}
