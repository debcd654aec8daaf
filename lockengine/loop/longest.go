package loop

import "time"

// Longest remembers the longest time for which one task has held a loop, for one to two minutes.
type Longest struct {
	minute            Time
	present, previous time.Duration
}

// Note takes a task that has just ended.
func (l *Longest) Note(start, end Time) {
	l.age(end)
	l.present = max(l.present, end-start)
}

// Read gives the longest of this minute and the last.
func (l *Longest) Read(now Time) time.Duration {
	l.age(now)
	return max(l.present, l.previous)
}

func (l *Longest) age(now Time) {
	switch minute := now.Truncate(time.Minute); minute - l.minute {
	case 0:
	case time.Minute:
		*l = Longest{minute: minute, previous: l.present}
	default:
		*l = Longest{minute: minute}
	}
}
