package supervise

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

// watchdogName is the watchdog's argv[0]. Its arguments are its link's descriptor and the holder's group.
const watchdogName = "lockbroker-watchdog"

// init never returns in a process that was started as a watchdog. Taking over here, and not in
// main, spares each run the initialisation of gRPC and most other packages a second time. That is
// why this package imports neither net nor path/filepath, which Go initialises after them.
func init() {
	if len(os.Args) != 3 || os.Args[0] != watchdogName {
		return
	}
	if err := runWatchdog(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, watchdogName+":", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func runWatchdog(linkArgument, jobArgument string) error {
	// The parent-death signal follows the thread that forked.
	runtime.LockOSThread()
	adoptOrphans()
	// Caught and dropped, not ignored, as the command would inherit that. Go drops the others itself.
	Catch(make(chan os.Signal, 1), append(EndingSignals(), syscall.SIGTSTP)...)

	fd, fdErr := strconv.Atoi(linkArgument)
	job, jobErr := strconv.Atoi(jobArgument)
	if err := errors.Join(fdErr, jobErr); err != nil {
		return err
	}
	holder, err := newLink(fd)
	if err != nil {
		return err
	}
	w := newWatchdog(holder)
	for order := range w.orders {
		if order.Start != nil {
			w.schedule = *order.Schedule
			w.run(order.Start, openTerminal(group(job)))
			holder.send(event{Finished: &w.outcome})
			break
		}
	}
	return nil
}

// timeToDetach is for a daemon that the command started last thing, and that has yet to make its session.
const timeToDetach = instant(time.Second)

type watchdog struct {
	holder   *link
	orders   <-chan order
	children chan os.Signal

	schedule schedule
	command  group
	exitedAt instant // Zero until the command itself has exited. Its descendants may live on.
	termSent bool    // The holder has passed on a TERM.
	killAt   instant // Zero until the command is being ended, which is final.
	outcome  outcome
}

func newWatchdog(holder *link) *watchdog {
	w := &watchdog{holder: holder, orders: receive[order](holder), children: make(chan os.Signal, 1)}
	signal.Notify(w.children, syscall.SIGCHLD)
	return w
}

// run returns when the command and its descendants are dead, but for those that it spares.
func (w *watchdog) run(command *launch, tty terminal) {
	if now() >= w.schedule.term() {
		w.outcome.CutShort = true
		return
	}
	var err error
	w.command, err = command.start(tty, func() { w.holder.send(event{Notified: true}) })
	if err == nil {
		w.holder.send(event{Started: w.command})
		w.guard()
	} else if !errors.As(err, &w.outcome.StartError) {
		w.outcome.StartError = syscall.EINVAL
	}
	w.outcome.HadTerminal = tty.reclaim(w.command, w.outcome.Status.Signaled())
}

func (w *watchdog) guard() {
	for {
		hasChildren := reap(w.childChanged)
		exited := w.exitedAt != 0
		if exited && w.command.dead() && (!hasChildren || len(descendants(w.spares)) == 0) {
			return
		}
		if now() >= w.schedule.term() || (exited && (!w.exitedByItself() || now() >= w.exitedAt+timeToDetach)) {
			w.end(w.schedule.grace())
		}
		if w.killAt != 0 && now() >= w.killAt {
			kill(w.command, w.spares)
		}
		sleep := w.schedule.term().nap()
		if exited || w.killAt != 0 {
			sleep = pollInterval
		}

		select {
		case <-time.After(sleep):
		case <-w.children:
		case order, holderAlive := <-w.orders:
			if holderAlive {
				w.obey(order)
			} else {
				w.holderDied()
			}
		}
	}
}

func (w *watchdog) exitedByItself() bool {
	return w.exitedAt != 0 && w.outcome.Status.Exited() && !w.outcome.CutShort
}

// spares lets a daemon live only if the command has had its say to the end.
func (w *watchdog) spares(p process) bool { return w.exitedByItself() && p.isDaemon() }

func (w *watchdog) childChanged(pid int, status syscall.WaitStatus) {
	switch {
	case group(pid) != w.command:
	case !status.Stopped():
		w.exitedAt, w.outcome.Status = now(), status
		// After a suspend, the command may have been quicker than this process.
		w.outcome.CutShort = w.outcome.CutShort || w.exitedAt >= w.schedule.Deadline
	case w.killAt == 0:
		// Never wait for the holder: it may be stopped too.
		go w.holder.send(event{Stopped: status.StopSignal()})
	}
}

func (w *watchdog) obey(order order) {
	switch {
	case order.Schedule != nil:
		w.schedule = *order.Schedule
	case order.Signal != 0:
		w.termSent = w.termSent || order.Signal == syscall.SIGTERM
		w.command.signal(order.Signal)
	case order.End:
		w.end(w.schedule.grace())
	}
}

func (w *watchdog) holderDied() {
	w.orders = nil
	// Whoever sent the holder TERM and then KILL, such as an outer watchdog, has given the grace already.
	if w.termSent {
		w.end(0)
	} else {
		w.end(w.schedule.grace())
	}
}

// end sets the time for KILL, and sends TERM if that is still to come.
func (w *watchdog) end(grace instant) {
	if w.killAt != 0 {
		return
	}
	w.outcome.CutShort = w.outcome.CutShort || w.exitedAt == 0
	w.killAt = min(now()+grace, w.schedule.kill())
	if now() >= w.killAt {
		w.command.signal(syscall.SIGKILL) // There is no time to look around first.
	}
	// A nested run passes the TERM on to its own command.
	others := descendants(func(p process) bool { return w.spares(p) || p.isWatchdog() })
	for _, p := range others {
		if !p.zombie && (w.exitedByItself() || p.isDaemon()) {
			w.outcome.Ended = append(w.outcome.Ended, p.String())
		}
	}
	if len(others) == 0 && w.exitedByItself() && !w.command.dead() {
		w.outcome.Ended = []string{fmt.Sprint("process group ", w.command)}
	}
	if now() < w.killAt {
		terminate(w.command, others)
	}
}
