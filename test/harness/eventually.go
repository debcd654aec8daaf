package harness

import (
	"fmt"
	"testing"
	"time"
)

// Patience bounds every wait in the harness. It is generous because it only
// runs out when something is broken, and the machine may be heavily loaded.
const Patience = 90 * time.Second

// Eventually waits until condition holds, and fails the test if it never does.
// what completes the sentence "timed out waiting for …".
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	Must(t, Poll(what, func() (bool, error) { return condition(), nil }))
}

// EventuallyEqual waits until get returns want, and fails the test with the
// last value if it never does.
func EventuallyEqual[T comparable](t testing.TB, what string, want T, get func() T) {
	t.Helper()
	var got T
	err := Poll(what, func() (bool, error) {
		got = get()
		return got == want, nil
	})
	if err != nil {
		t.Fatalf("%v: got %v, want %v", err, got, want)
	}
}

// Poll calls done until it returns true or an error, or Patience runs out.
func Poll(what string, done func() (bool, error)) error {
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		switch ok, err := done(); {
		case err != nil:
			return fmt.Errorf("waiting for %s: %w", what, err)
		case ok:
			return nil
		case time.Now().After(deadline):
			return fmt.Errorf("timed out waiting for %s", what)
		}
		time.Sleep(pause)
	}
}
