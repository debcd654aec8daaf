package supervise

import (
	"encoding/json"
	"errors"
	"net"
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

// outcome is sent once the whole group is dead.
type outcome struct {
	StartError  syscall.Errno
	Status      syscall.WaitStatus
	CutShort    bool
	HadTerminal bool
}

// link is one end of the socket between the holder and the watchdog.
type link struct {
	conn *net.UnixConn
	kept []int // The sockets that the other end has sent. Only Read touches it.
}

// newLink takes fd over.
func newLink(fd int) (*link, error) {
	file := os.NewFile(uintptr(fd), "watchdog link")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	unixConn, ok := conn.(*net.UnixConn)
	if !ok {
		return nil, errors.New("the watchdog's link is not a Unix socket")
	}
	return &link{conn: unixConn}, nil
}

// send ignores errors, since receive reports the other end's death.
func (l *link) send(message any) {
	_ = json.NewEncoder(l.conn).Encode(message)
}

// sendSocket attaches fd to a space, which the JSON decoder skips. The socket is safe from closing
// as soon as this returns, even before the other end has read it.
func (l *link) sendSocket(fd int) error {
	_, _, err := l.conn.WriteMsgUnix([]byte(" "), unix.UnixRights(fd), nil)
	return err
}

// Read reads the stream of messages, and keeps open any socket that comes with them.
func (l *link) Read(data []byte) (int, error) {
	control := make([]byte, unix.CmsgSpace(4))
	n, controlLen, _, _, err := l.conn.ReadMsgUnix(data, control)
	if err != nil {
		return 0, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:controlLen])
	for _, message := range messages {
		fds, _ := unix.ParseUnixRights(&message)
		l.kept = append(slices.DeleteFunc(l.kept, closeIfHungUp), fds...)
	}
	return n, err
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
