package supervise

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// order is a message from the holder to the watchdog.
type order struct {
	Schedule *schedule      `json:",omitempty"`
	Start    *launch        `json:",omitempty"`
	Signal   syscall.Signal `json:",omitempty"`
	End      bool           `json:",omitempty"`
}

// launch describes the command. It uses bytes because JSON strings cannot hold invalid UTF-8.
type launch struct {
	Path       []byte
	Args, Env  [][]byte
	Foreground bool
	NotifyFD   int
}

// event is a message from the watchdog to the holder.
type event struct {
	Started  group          `json:",omitempty"`
	Stopped  syscall.Signal `json:",omitempty"`
	Notified bool           `json:",omitempty"`
	Finished *outcome       `json:",omitempty"`
}

// outcome is sent once the command and all that must end with it are dead.
type outcome struct {
	StartError  syscall.Errno
	Status      syscall.WaitStatus
	CutShort    bool
	HadTerminal bool
	Ended       []string
}

// link is one end of the socket between the holder and the watchdog.
type link struct {
	file *os.File
	raw  syscall.RawConn
	kept []int // The sockets that the other end has sent. Only Read touches it.
}

// newLink takes fd over.
func newLink(fd int) (*link, error) {
	unix.CloseOnExec(fd)
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "watchdog link")
	raw, err := file.SyscallConn()
	return &link{file: file, raw: raw}, err
}

// send ignores errors, since receive reports the other end's death.
func (l *link) send(message any) {
	_ = json.NewEncoder(l.file).Encode(message)
}

// sendSocket attaches socket to a space, which the JSON decoder skips. The socket is safe from
// closing as soon as this returns, even before the other end has read it.
func (l *link) sendSocket(socket int) error {
	return whenReady(l.raw.Write, func(fd int) error { return unix.Sendmsg(fd, []byte(" "), unix.UnixRights(socket), nil, 0) })
}

// Read reads the stream of messages, and keeps open any socket that comes with them.
func (l *link) Read(data []byte) (n int, err error) {
	control, controlLen := make([]byte, unix.CmsgSpace(4)), 0
	// The command must not inherit a socket that arrives just as it is started.
	err = whenReady(l.raw.Read, func(fd int) (err error) {
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		if n, controlLen, _, _, err = unix.Recvmsg(fd, data, control, 0); err == nil {
			l.keep(control[:controlLen])
		}
		return err
	})
	if err != nil || n == 0 {
		return 0, cmp.Or(err, io.EOF)
	}
	return n, nil
}

func (l *link) keep(control []byte) {
	messages, _ := unix.ParseSocketControlMessage(control)
	for _, message := range messages {
		fds, _ := unix.ParseUnixRights(&message)
		for _, fd := range fds {
			unix.CloseOnExec(fd)
		}
		l.kept = append(slices.DeleteFunc(l.kept, closeIfHungUp), fds...)
	}
}

// whenReady makes a call that does not block, and again for as long as it would have to.
func whenReady(poll func(func(uintptr) bool) error, call func(fd int) error) (err error) {
	pollErr := poll(func(fd uintptr) bool {
		err = call(int(fd))
		return !errors.Is(err, unix.EAGAIN)
	})
	return cmp.Or(pollErr, err)
}

func closeIfHungUp(fd int) bool {
	poll := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	if _, err := unix.Poll(poll, 0); err != nil || poll[0].Revents&unix.POLLHUP == 0 {
		return false
	}
	_ = unix.Close(fd)
	return true
}

// receive delivers messages, and closes the channel when the other end has gone.
func receive[Message any](l *link) <-chan Message {
	messages := make(chan Message)
	go func() {
		defer close(messages)
		decoder := json.NewDecoder(l)
		for {
			var message Message
			if decoder.Decode(&message) != nil {
				return
			}
			messages <- message
		}
	}()
	return messages
}

func convert[To, From ~string | ~[]byte](from []From) []To {
	to := make([]To, len(from))
	for i, text := range from {
		to[i] = To(text)
	}
	return to
}
