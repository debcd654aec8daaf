package zkstore

import (
	"encoding/binary"
	"net"
	"strings"
	"sync/atomic"
)

// socket is one connection as the library sees it. It authenticates before the library gets the
// server's greeting, and sets watches without the library's knowing.
type socket struct {
	approach
	server  string
	failure atomic.Pointer[error]
	reads   atomic.Uint64

	// greeting is set by the first Read. Its frame shrinks as the library reads it.
	greeting *greeting
	unmarked []byte
}

func (s *socket) Read(p []byte) (int, error) {
	if s.greeting == nil {
		g, err := s.greet()
		if err != nil {
			s.drop(err)
			return 0, err
		}
		s.greeting = &g
	}
	if unread := s.greeting.frame; len(unread) > 0 {
		n := copy(p, unread)
		s.greeting.frame = unread[n:]
		return n, nil
	}
	n, err := s.reader.Read(p)
	s.reads.Add(1)
	if err != nil {
		s.drop(err)
	}
	return n, err
}

// Write gets one whole request. It leaves a failure to the next Read, so that the library reports
// every break in one way.
func (s *socket) Write(p []byte) (int, error) {
	request := p
	if s.greeting != nil {
		request = s.unmark(p)
	}
	if _, err := s.Conn.Write(request); err != nil {
		s.drop(err)
	}
	return len(p), nil
}

// The library would keep each watch that it knew of, and set them all again on a new connection. Nobody
// wants them by then, the request may be over the server's limit, and making it is a data race. So every
// read is given to the library as a plain one, with a mark in its path that says whether it is to watch.
const (
	plainMark = "/r"
	watchMark = "/w"
	// A request is its length, its xid and its opcode. A read goes on with a path, and a flag for the watch.
	opcodeAt, pathLengthAt, pathAt = 8, 12, 16
)

func mark(path string, watch bool) string {
	if watch {
		return watchMark + strings.TrimPrefix(path, "/")
	}
	return plainMark + strings.TrimPrefix(path, "/")
}

func (s *socket) unmark(request []byte) []byte {
	if op := int32(binary.BigEndian.Uint32(request[opcodeAt:])); op != opGetData && op != opGetChildren2 {
		return request
	}
	read := append(append(s.unmarked[:0], request[:pathAt+1]...), request[pathAt+2:]...)
	for _, at := range [...]int{0, pathLengthAt} {
		binary.BigEndian.PutUint32(read[at:], binary.BigEndian.Uint32(read[at:])-1)
	}
	if request[pathAt+1] == watchMark[1] {
		read[len(read)-1] = 1
	}
	s.unmarked = read
	return read
}

func (s *socket) Close() error {
	s.drop(net.ErrClosed)
	return nil
}

// drop closes the socket, if there is one, and keeps the first cause.
func (s *socket) drop(cause error) {
	if s != nil && s.failure.CompareAndSwap(nil, &cause) {
		_ = s.raw.Close()
	}
}

func (s *socket) cause() error {
	_ = s.Close()
	return *s.failure.Load()
}
