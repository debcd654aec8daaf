package history

import (
	"errors"
	"slices"
	"testing"
)

// held is an exclusive fair hold, asked for at time 0 and released within a moment of until.
func held(token int64, granted, until Time, changes ...func(*Hold)) Hold {
	h := Hold{
		Name: "a", Token: token, Queued: Never, Granted: granted,
		Downgrading: Never, Downgraded: Never, Until: until, Released: until + 1,
	}
	for _, change := range changes {
		change(&h)
	}
	return h
}

func shared(h *Hold)    { h.Shared = true }
func unfair(h *Hold)    { h.Unfair = true }
func oneOfTwo(h *Hold)  { h.Permits = 2 }
func elsewhere(h *Hold) { h.Name = "b" }
func lost(h *Hold)      { h.Lost, h.Released = true, Never }

func asked(at Time) func(*Hold)  { return func(h *Hold) { h.Asked = at } }
func queued(at Time) func(*Hold) { return func(h *Hold) { h.Queued = at } }
func downgraded(at Time) func(*Hold) {
	return func(h *Hold) { h.Downgrading, h.Downgraded = at, at+1 }
}

func checked(token int64, at Time, yes bool) Question {
	return Question{Name: "a", Token: token, Asked: at, Answered: at + 1, Yes: yes}
}

func revoked(token int64, at, answered Time, yes bool) Question {
	return Question{Name: "a", Token: token, Revoke: true, Asked: at, Answered: answered, Yes: yes}
}

func TestValidate(t *testing.T) {
	overlap := []error{ErrOverlap, ErrNotLinearizable}
	badToken := []error{ErrToken, ErrNotLinearizable}
	badAnswer := []error{ErrNotLinearizable}
	overtaken := []error{ErrOrder}
	one := []Hold{held(1, 10, 50)}

	for _, test := range []struct {
		name      string
		holds     []Hold
		questions []Question
		want      []error
	}{
		{"one after another", []Hold{held(2, 21, 30), held(1, 10, 20)}, nil, nil},
		{"two names at once", []Hold{held(2, 10, 30), held(1, 20, 40, elsewhere)}, nil, nil},
		{"two writers", []Hold{held(1, 10, 30), held(2, 20, 40)}, nil, overlap},
		{"granted after a deadline", []Hold{held(1, 10, 20, lost), held(2, 21, 40)}, nil, nil},
		{"granted before a deadline", []Hold{held(1, 10, 22, lost), held(2, 21, 40)}, nil, overlap},
		{"noted after its deadline", []Hold{held(1, 30, 10, lost), held(2, 20, 40)}, nil, nil},
		{"readers", []Hold{held(2, 10, 30, shared), held(1, 20, 40, shared)}, nil, nil},
		{"writer joins reader", []Hold{held(1, 10, 30, shared), held(2, 20, 40)}, nil, overlap},
		{"reader joins writer", []Hold{held(1, 10, 30), held(2, 20, 40, shared)}, nil, overlap},
		{"reader after downgrade", []Hold{held(1, 10, 30, downgraded(15)), held(2, 20, 40, shared)}, nil, nil},
		{"reader before downgrade", []Hold{held(1, 10, 30, downgraded(25)), held(2, 20, 40, shared)}, nil, overlap},
		{"writer after downgrade", []Hold{held(1, 10, 30, downgraded(15)), held(2, 20, 40)}, nil, overlap},
		{"full semaphore", []Hold{held(2, 10, 30, oneOfTwo), held(1, 20, 50, oneOfTwo), held(3, 31, 50, oneOfTwo)}, nil, nil},
		{"overfull semaphore", []Hold{held(1, 10, 30, oneOfTwo), held(2, 20, 50, oneOfTwo), held(3, 29, 50, oneOfTwo)}, nil, overlap},

		{"token falls", []Hold{held(2, 10, 20), held(1, 30, 40)}, nil, badToken},
		{"token repeats", []Hold{held(1, 10, 20), held(1, 30, 40)}, nil, badToken},
		{"reader below writer", []Hold{held(2, 10, 20), held(1, 30, 40, shared)}, nil, badToken},
		{"writer below reader", []Hold{held(2, 10, 20, shared), held(1, 30, 40)}, nil, badToken},
		{"permit repeats", []Hold{held(1, 10, 20, oneOfTwo), held(1, 30, 40, oneOfTwo)}, nil, []error{ErrToken}},

		{"overtaken", []Hold{held(2, 30, 40, queued(1)), held(1, 10, 20, asked(2))}, nil, overtaken},
		{"overtaken for a permit", []Hold{held(2, 30, 40, queued(1), oneOfTwo), held(1, 10, 20, asked(2), oneOfTwo)}, nil, overtaken},
		{"passed before queued", []Hold{held(2, 30, 40, queued(3)), held(1, 10, 20, asked(2))}, nil, nil},
		{"passed by unfair", []Hold{held(2, 30, 40, queued(1)), held(1, 10, 20, asked(2), unfair)}, nil, nil},
		{"reader passed by reader", []Hold{held(2, 30, 40, queued(1), shared), held(1, 10, 20, asked(2), shared)}, nil, nil},

		{"true checks", one, []Question{checked(1, 20, true), checked(1, 60, false)}, nil},
		{"stale while held", one, []Question{checked(1, 20, false)}, badAnswer},
		{"current after release", one, []Question{checked(1, 60, true)}, badAnswer},
		{"unanswered check", one, []Question{{Name: "a", Token: 1, Asked: 20, Answered: Never}}, nil},
		{"stale before a loss is heard", []Hold{held(1, 10, 50, lost)}, []Question{checked(1, 20, false)}, nil},
		{"stale and then current", []Hold{held(1, 10, 50, lost)}, []Question{checked(1, 20, false), checked(1, 30, true)}, badAnswer},
		{"current after the next grant", []Hold{held(1, 10, 20, lost), held(2, 30, 50)}, []Question{checked(1, 40, true)}, badAnswer},
		{"stale after revoke", one, []Question{revoked(1, 20, 21, true), checked(1, 30, false)}, nil},
		{"current after revoke", one, []Question{revoked(1, 20, 21, true), checked(1, 30, true)}, badAnswer},
		{"revoked after release", one, []Question{revoked(1, 60, 61, true)}, badAnswer},
		{"revoke misses a holder", one, []Question{revoked(1, 20, 21, false), checked(1, 30, true)}, badAnswer},
		{"unanswered revoke lands late", one, []Question{revoked(1, 20, Never, false), checked(1, 30, true), checked(1, 40, false)}, nil},
	} {
		t.Run(test.name, func(t *testing.T) {
			err := History{test.holds, test.questions}.Validate()
			for _, kind := range []error{ErrOverlap, ErrToken, ErrOrder, ErrNotLinearizable} {
				if want := slices.Contains(test.want, kind); errors.Is(err, kind) != want {
					t.Errorf("%q: want %t, got: %v", kind, want, err)
				}
			}
		})
	}
}
