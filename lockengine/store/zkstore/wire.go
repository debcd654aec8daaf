package zkstore

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"github.com/go-zookeeper/zk"
)

const (
	frameHeaderBytes = 4
	readBufferBytes  = 16 << 10
	// A large request is written in pieces, so that a slow link gets its patience for each.
	writePieceBytes = 16 << 10
	maxReplyBytes   = 1 << 20
)

// The opcodes that this package sends or rewrites by itself.
const (
	opCreate       int32 = 1
	opGetData      int32 = 4
	opGetACL       int32 = 6
	opPing         int32 = 11
	opGetChildren2 int32 = 12
	opCheck        int32 = 13
	opMulti        int32 = 14
	opAuth         int32 = 100
	opSASL         int32 = 102
	opClose        int32 = -11
)

var errNotZooKeeper = errors.New("the reply is not ZooKeeper's: check the port, and whether it needs --zookeeper-tls")

// wire makes calls one at a time, on a connection that the library has yet to use or never will.
type wire struct {
	net.Conn          // TLS, or raw itself
	raw      net.Conn // closing this never blocks
	reader   *bufio.Reader
	patience time.Duration
	// zxid is that of the latest reply.
	zxid int64
}

func newWire(conn, raw net.Conn, patience time.Duration) *wire {
	return &wire{Conn: conn, raw: raw, reader: bufio.NewReaderSize(conn, readBufferBytes), patience: patience}
}

// encode appends fields in ZooKeeper's serialization.
func encode(to []byte, fields ...any) []byte {
	for _, field := range fields {
		switch field := field.(type) {
		case string:
			to = append(encode(to, int32(len(field))), field...)
		case []byte:
			to = append(encode(to, int32(len(field))), field...)
		case []zk.ACL:
			to = encode(to, int32(len(field)))
			for _, entry := range field {
				to = encode(to, entry.Perms, entry.Scheme, entry.ID)
			}
		default:
			to, _ = binary.Append(to, binary.BigEndian, field)
		}
	}
	return to
}

// record is what is left of a reply. Past its end, every field is zero.
type record []byte

func (r *record) take(n int) []byte {
	n = min(max(n, 0), len(*r))
	taken := (*r)[:n]
	*r = (*r)[n:]
	return taken
}

func number[T int32 | int64](r *record) (n T) {
	_, _ = binary.Decode(r.take(binary.Size(n)), binary.BigEndian, &n)
	return n
}

func (r *record) bytes() []byte { return r.take(int(number[int32](r))) }

func (w *wire) send(fields ...any) error {
	for piece := range slices.Chunk(encode(nil, encode(nil, fields...)), writePieceBytes) {
		if err := w.SetWriteDeadline(time.Now().Add(w.patience)); err != nil {
			return err
		}
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

func (w *wire) receive(limit uint32) (record, error) {
	var length uint32
	if err := cmp.Or(w.SetReadDeadline(time.Now().Add(w.patience)), binary.Read(w.reader, binary.BigEndian, &length)); err != nil {
		return nil, err
	}
	if length > limit {
		return nil, errNotZooKeeper
	}
	frame := make(record, length)
	_, err := io.ReadFull(w.reader, frame)
	return frame, err
}

func (w *wire) call(op int32, fields ...any) (reply record, err error) {
	const xid = int32(1)
	retryThrottled(w.patience/2, func() error {
		if err = w.send(append([]any{xid, op}, fields...)...); err == nil {
			reply, err = w.receive(maxReplyBytes)
		}
		if err == nil {
			reply.take(4) // the xid
			w.zxid = number[int64](&reply)
			err = code(number[int32](&reply)).err()
		}
		return err
	})
	return reply, err
}

// retryThrottled repeats a call that the server has turned away unread, for up to patience.
func retryThrottled(patience time.Duration, call func() error) {
	for pause := time.Millisecond; errors.Is(call(), codeThrottled) && patience > 0; pause = min(2*pause, firstPause) {
		time.Sleep(pause)
		patience -= pause
	}
}

func (w *wire) get(path string) ([]byte, error) {
	reply, err := w.call(opGetData, path, false)
	return reply.bytes(), err
}

func (w *wire) acl(path string) (acl []zk.ACL, err error) {
	reply, err := w.call(opGetACL, path)
	for left := number[int32](&reply); left > 0 && len(reply) > 0; left-- {
		acl = append(acl, zk.ACL{Perms: number[int32](&reply), Scheme: string(reply.bytes()), ID: string(reply.bytes())})
	}
	return acl, err
}

func (w *wire) create(path string, acl []zk.ACL, flags int32) (string, error) {
	reply, err := w.call(opCreate, path, "", acl, flags)
	return string(reply.bytes()), err
}
