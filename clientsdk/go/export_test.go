package lockbroker

// StopTimer keeps a lease's timer from firing again, even if it is firing now.
func StopTimer(l *Lease) {
	for stopped := false; !stopped; {
		l.mu.Lock()
		if stopped = l.done || l.timer.Stop(); stopped {
			l.timerAt = 0
		}
		l.mu.Unlock()
	}
}
