package harness_test

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

// proxiedPair returns the two ends of one connection through a new proxy.
func proxiedPair(t *testing.T) (p *harness.Proxy, client, server net.Conn) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	p = harness.StartProxy(t, listener.Addr().String())
	client, err = net.Dial("tcp", p.Addr())
	must(t, err)
	t.Cleanup(func() { client.Close() })
	server, err = listener.Accept()
	must(t, err)
	t.Cleanup(func() { server.Close() })
	send(t, server, "hello")
	expect(t, client, "hello")
	return p, client, server
}

func send(t *testing.T, conn net.Conn, text string) {
	t.Helper()
	_, err := io.WriteString(conn, text)
	must(t, err)
}

func expect(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	must(t, conn.SetReadDeadline(time.Now().Add(harness.Patience)))
	got := make([]byte, len(want))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != want {
		t.Fatalf("read %q, %v; want %q", got, err, want)
	}
}

func expectError(t *testing.T, conn net.Conn, within time.Duration, want error) {
	t.Helper()
	must(t, conn.SetReadDeadline(time.Now().Add(within)))
	if n, err := conn.Read(make([]byte, 1)); !errors.Is(err, want) {
		t.Fatalf("read %d bytes, %v; want %v", n, err, want)
	}
}

func expectSilence(t *testing.T, conn net.Conn) {
	t.Helper()
	expectError(t, conn, 200*time.Millisecond, os.ErrDeadlineExceeded)
}

func TestCutHidesDataAndCloseUntilHeal(t *testing.T) {
	t.Parallel()
	p, client, server := proxiedPair(t)
	p.Cut()
	send(t, server, "reply")
	send(t, client, "request")
	must(t, client.(*net.TCPConn).CloseWrite())
	expectSilence(t, server)
	expectSilence(t, client)

	p.Heal()
	expect(t, client, "reply")
	expect(t, server, "request")
	expectError(t, server, harness.Patience, io.EOF)
	server.Close()
	harness.EventuallyEqual(t, "the connection to end", 0, p.Connections)
}

func TestRequestArrivesWhileItsReplyIsLost(t *testing.T) {
	t.Parallel()
	p, client, server := proxiedPair(t)
	p.Tap(func([]byte) { p.CutReplies() })
	send(t, client, "request")
	expect(t, server, "request")
	send(t, server, "reply")
	expectSilence(t, client)

	p.Reset()
	p.Heal()
	expectError(t, client, harness.Patience, syscall.ECONNRESET)
	expectError(t, server, harness.Patience, syscall.ECONNRESET)
}

func TestCutRequestsLetsRepliesThrough(t *testing.T) {
	t.Parallel()
	p, client, server := proxiedPair(t)
	p.CutRequests()
	must(t, client.(*net.TCPConn).SetLinger(0))
	send(t, server, "reply")
	expect(t, client, "reply")
	client.Close()
	expectSilence(t, server)
}

func TestRefuseSparesOpenConnections(t *testing.T) {
	t.Parallel()
	p, client, server := proxiedPair(t)
	p.Refuse()
	harness.Eventually(t, "a refusal", func() bool {
		conn, err := net.Dial("tcp", p.Addr())
		if err == nil {
			conn.Close()
		}
		return errors.Is(err, syscall.ECONNREFUSED)
	})
	send(t, client, "request")
	expect(t, server, "request")

	p.Heal()
	again, err := net.Dial("tcp", p.Addr())
	must(t, err)
	again.Close()
}

func TestDelayAppliesEachWay(t *testing.T) {
	t.Parallel()
	const delay = 100 * time.Millisecond
	p, client, server := proxiedPair(t)
	p.SetDelay(delay)
	start := time.Now()
	send(t, client, "request")
	expect(t, server, "request")
	send(t, server, "reply")
	expect(t, client, "reply")
	if took := time.Since(start); took < 2*delay {
		t.Errorf("the round trip took only %v", took)
	}
}
