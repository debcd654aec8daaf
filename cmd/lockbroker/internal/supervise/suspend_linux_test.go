package supervise

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// A time namespace shows a process what a suspend leaves behind: a boot clock that is ahead.
func TestClockCountsTimeSpentSuspended(t *testing.T) {
	const asleep, variable = 1000 * time.Hour, "CLOCK_BEFORE_THE_SUSPEND"
	var before instant
	if _, err := fmt.Sscan(os.Getenv(variable), &before); err == nil {
		if passed := time.Duration(now() - before); passed < asleep {
			t.Fatalf("%v has passed", passed)
		}
		return
	}
	namespace := []string{"--map-root-user", "--time", "--boottime", fmt.Sprint(int(asleep.Seconds()))}
	if output, err := exec.Command("unshare", append(namespace, "true")...).CombinedOutput(); err != nil {
		t.Skipf("this machine allows no time namespace: %v: %s", err, output)
	}
	woken := exec.Command("unshare", append(namespace, "--fork", os.Args[0], "-test.run", t.Name())...)
	woken.Env = append(os.Environ(), fmt.Sprint(variable, "=", now()), "GORACE=atexit_sleep_ms=0")
	if output, err := woken.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

func TestWatchdogNoticesASuspend(t *testing.T) {
	for name, exitsOnWaking := range map[string]bool{"the command works on": false, "the command exits at once": true} {
		t.Run(name, func(t *testing.T) {
			var slept atomic.Int64
			awake := now
			now = func() instant { return awake() + instant(slept.Load()) }
			defer func() { now = awake }()

			ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
			if err != nil {
				t.Fatal(err)
			}
			near, _ := newLink(ends[0])
			far, _ := newLink(ends[1])
			defer near.file.Close()
			defer far.file.Close()
			w := newWatchdog(far)
			w.schedule = schedule{Deadline: now() + instant(time.Hour), Span: instant(time.Hour)}
			finished := make(chan struct{})
			go func() {
				runtime.LockOSThread()
				defer close(finished)
				script := `trap 'exit 0' USR1; echo >&3; while :; do sleep 0.01; done`
				w.run(&launch{Path: []byte("/bin/sh"), Args: convert[[]byte]([]string{"sh", "-c", script}), NotifyFD: 3}, terminal{fd: -1})
			}()

			events := receive[event](near)
			command := max((<-events).Started, (<-events).Started)
			time.Sleep(20 * time.Millisecond) // Lets the watchdog fall asleep.
			if slept.Store(int64(2 * time.Hour)); exitsOnWaking {
				_ = syscall.Kill(int(command), syscall.SIGUSR1)
			}
			select {
			case <-finished:
			case <-time.After(30 * time.Second):
				command.signal(syscall.SIGKILL)
				<-finished
				t.Error("the command went on running")
			}
			if !w.outcome.CutShort {
				t.Error("the command is taken to have ended within its lease")
			}
		})
	}
}
