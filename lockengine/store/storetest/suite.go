package storetest

import (
	"testing"
)

// Backend is a store under test.
type Backend struct {
	// Root returns a top-level path that is not in use.
	Root func(*testing.T) string
	// Connect opens a session whose link the test controls.
	Connect func(*testing.T) (*Client, Link)
}

// Link controls one session's connection.
type Link interface {
	// Break drops the connection and keeps it down.
	Break()
	// Mend undoes Break.
	Mend()
	// Expire breaks the connection, ends the session on the server, and lets the client find out.
	Expire()
}

// fixture is an empty directory, the client under test and a second one.
type fixture struct {
	*testing.T
	dir      string
	c, other *Client
	link     Link
}

// Run runs the conformance suite.
func Run(t *testing.T, backend Backend) {
	for name, test := range map[string]func(fixture){
		"Stat":                          testStat,
		"SetDataSeesItsOwnMulti":        testSetDataSeesItsOwnMulti,
		"SequenceCountsEveryCreate":     testSequenceCountsEveryCreate,
		"RefusedMultiChangesNothing":    testRefusedMultiChangesNothing,
		"RefusedPaths":                  testRefusedPaths,
		"OpsMayBeReusedAtOnce":          testOpsMayBeReusedAtOnce,
		"WatchFiresOnce":                testWatchFiresOnce,
		"SetThenDeleteIsOnlyChanged":    testSetThenDeleteIsOnlyChanged,
		"EventPrecedesLaterAnswers":     testEventPrecedesLaterAnswers,
		"WatchOfNothingNeverFires":      testWatchOfNothingNeverFires,
		"SubscribersShareAWatch":        testSubscribersShareAWatch,
		"WatchChildren":                 testWatchChildren,
		"BreakFiresWatchesAndFailsCall": testBreak,
		"Expiry":                        testExpiry,
		"Close":                         testClose,
		"Abandon":                       testAbandon,
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture{T: t, dir: backend.Root(t)}
			f.c, f.link = backend.Connect(t)
			f.other, _ = backend.Connect(t)
			f.c.Commit(Create(f.dir))
			test(f)
		})
	}
}

func equal[T comparable](f fixture, what string, got, want T) {
	f.Helper()
	if got != want {
		f.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (f fixture) watch(path, label string) (cancel func()) {
	f.Helper()
	cancel, err := f.c.Watch(path, label)
	equal(f, "Watch", err, nil)
	return cancel
}

// quiet checks that no event is on its way, as one would come before the answer to a read.
func (f fixture) quiet() {
	f.Helper()
	f.c.Read(f.dir)
	f.c.ExpectNothing()
}
