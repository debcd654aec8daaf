package zkstore

import (
	"bufio"
	"encoding/binary"
	"errors"
	"net"
	"sync/atomic"
	"time"
)

const (
	frameHeaderBytes = 4
	// A handshake's reply is its length, a version, the timeout, the session id and a password.
	handshakePrefixBytes = 20
	maxHandshakeBytes    = 256
	readBufferBytes      = 16 << 10
	opSetWatches         = 101
	// setWatchesWait is how long the library is given, after a handshake, to look for old watches.
	setWatchesWait = 100 * time.Millisecond
)

var errNotZooKeeper = errors.New("the reply is not a ZooKeeper handshake")

// socket is one connection as the library sees it.
type socket struct {
	net.Conn          // TLS, or raw itself
	raw      net.Conn // closing this never blocks
	server   string
	reader   *bufio.Reader
	failure  atomic.Pointer[error]
	reads    atomic.Uint64

	// handshakeTimer drops the socket unless the handshake's reply comes first.
	handshakeTimer *time.Timer
	greeted        bool
	unreadGreeting int
	granted        time.Duration
	sessionID      int64

	isReconnect bool
	sentWatches chan struct{}
}

func newSocket(conn, raw net.Conn, server string, isReconnect bool, handshakeBy time.Time) *socket {
	s := &socket{
		Conn: conn, raw: raw, server: server, reader: bufio.NewReaderSize(conn, readBufferBytes),
		isReconnect: isReconnect, sentWatches: make(chan struct{}, 1),
	}
	s.handshakeTimer = time.AfterFunc(time.Until(handshakeBy), func() { s.drop(errors.New("the handshake timed out")) })
	return s
}

func (s *socket) Read(p []byte) (int, error) {
	switch {
	case !s.greeted:
		if err := s.peekAtHandshake(); err != nil {
			s.drop(err)
			return 0, err
		}
	case s.unreadGreeting == 0 && s.isReconnect:
		s.awaitSetWatches()
	}
	n, err := s.reader.Read(p)
	if s.unreadGreeting > 0 {
		s.unreadGreeting -= n
	}
	s.reads.Add(1)
	if err != nil {
		s.drop(err)
	}
	return n, err
}

// Write reports no error, and leaves the failure to the next Read. The library answers a request
// twice if writing it fails, and when that request re-sends auth, the second answer blocks for good.
func (s *socket) Write(p []byte) (int, error) {
	if len(p) >= 12 && binary.BigEndian.Uint32(p[8:]) == opSetWatches {
		select {
		case s.sentWatches <- struct{}{}:
		default:
		}
	}
	if _, err := s.Conn.Write(p); err != nil {
		s.drop(err)
	}
	return len(p), nil
}

func (s *socket) Close() error {
	s.handshakeTimer.Stop()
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

func (s *socket) peekAtHandshake() error {
	prefix, err := s.reader.Peek(handshakePrefixBytes)
	if err != nil {
		return err
	}
	var reply struct {
		Length, Version, TimeoutMillis int32
		SessionID                      int64
	}
	_, err = binary.Decode(prefix, binary.BigEndian, &reply)
	isExpiry := reply.SessionID == 0
	if err != nil || reply.Length < handshakePrefixBytes || reply.Length > maxHandshakeBytes ||
		reply.TimeoutMillis <= 0 && !isExpiry {
		return errNotZooKeeper
	}
	s.unreadGreeting = frameHeaderBytes + int(reply.Length)
	if _, err := s.reader.Peek(s.unreadGreeting); err != nil {
		return err
	}
	s.handshakeTimer.Stop()
	s.greeted, s.granted, s.sessionID = true, time.Duration(reply.TimeoutMillis)*time.Millisecond, reply.SessionID
	return nil
}

// awaitSetWatches holds back the first reply after a reconnect. Until the library has sent its old
// watches again, if it has any, it reads its last zxid without a lock, and a reply writes it.
func (s *socket) awaitSetWatches() {
	s.isReconnect = false
	select {
	case <-s.sentWatches:
	case <-time.After(setWatchesWait):
	}
}
