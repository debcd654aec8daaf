package loop

import (
	"testing"
	"time"
)

func TestLongestTaskIsRememberedForOneToTwoMinutes(t *testing.T) {
	var l Longest
	l.Note(10*time.Second, 13*time.Second)
	l.Note(70*time.Second, 71*time.Second)
	for _, c := range []struct{ at, want time.Duration }{{119 * time.Second, 3 * time.Second}, {2 * time.Minute, time.Second}, {time.Hour, 0}} {
		if got := l.Read(c.at); got != c.want {
			t.Errorf("at %v it is %v, want %v", c.at, got, c.want)
		}
	}
}
