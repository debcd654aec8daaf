package supervise

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// start runs the command as the leader of a new group, and calls notified when it first writes to
// its NotifyFD.
func (l *launch) start(tty terminal, notified func()) (group, error) {
	attributes := &syscall.ProcAttr{
		Env:   convert[string](l.Env),
		Files: []uintptr{0, 1, 2},
		Sys:   &syscall.SysProcAttr{Setpgid: true, Foreground: l.Foreground, Ctty: tty.fd},
	}
	dieWithParent(attributes.Sys)
	if l.NotifyFD != 0 {
		reader, writer, err := os.Pipe()
		if err != nil {
			return 0, err
		}
		defer writer.Close()
		attributes.Files = append(inheritedBelow(l.NotifyFD), writer.Fd())
		go func() {
			// Reading on spares a second write its SIGPIPE.
			for first := true; ; first = false {
				if _, err := reader.Read(make([]byte, 512)); err != nil {
					return
				}
				if first {
					notified()
				}
			}
		}()
	}

	path, args := string(l.Path), convert[string](l.Args)
	pid, err := syscall.ForkExec(path, args, attributes)
	if errors.Is(err, syscall.ENOEXEC) {
		// A script without a #! line, as in execvp(3).
		pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", path}, args[1:]...), attributes)
	}
	return group(pid), err
}

// inheritedBelow lists the descriptors below limit for ProcAttr.Files, leaving out this process's own.
func inheritedBelow(limit int) []uintptr {
	const closed = ^uintptr(0)
	files := make([]uintptr, limit)
	for fd := range files {
		files[fd] = uintptr(fd)
		if flags, err := unix.FcntlInt(files[fd], unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC != 0 {
			files[fd] = closed
		}
	}
	return files
}
