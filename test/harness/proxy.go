package harness

import (
	"bytes"
	"errors"
	"io"
	"net"
	"sync"
	"testing"
	"time"
)

// direction indexes the two halves of a connection.
type direction int

const (
	requests direction = iota // client to server
	replies                   // server to client
)

// Proxy forwards TCP connections to one target and injects faults into them.
// Its methods are safe for concurrent use.
type Proxy struct {
	addr, target string
	redialFor    time.Duration // how long to keep trying a target that refuses

	mu       sync.Mutex
	changed  *sync.Cond   // a cut was healed, or a connection dropped
	listener net.Listener // nil while refusing
	closed   bool
	cut      [2]bool
	delay    time.Duration
	tap      func(chunk []byte)
	conns    map[*proxied]bool
}

// proxied is one forwarded connection.
type proxied struct{ client, server *net.TCPConn }

// StartProxy forwards to target until the test ends.
func StartProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	p, err := LaunchProxy(target)
	Must(t, err)
	t.Cleanup(p.Close)
	return p
}

// LaunchProxy forwards to target. The caller must Close it.
func LaunchProxy(target string) (*Proxy, error) { return launchProxy(target, 0) }

func launchProxy(target string, redialFor time.Duration) (*Proxy, error) {
	p := &Proxy{addr: FreeAddr(), target: target, redialFor: redialFor, conns: map[*proxied]bool{}}
	p.changed = sync.NewCond(&p.mu)
	return p, p.listen()
}

// Addr is where clients connect.
func (p *Proxy) Addr() string { return p.addr }

// Cut silences both directions, as a pulled cable does. Nothing gets through,
// not even a close, and new connections hang. Heal delivers what was held
// back, as TCP would; Reset loses it.
func (p *Proxy) Cut() { p.update(func() { p.cut = [2]bool{true, true} }) }

// CutRequests silences only what clients send.
func (p *Proxy) CutRequests() { p.update(func() { p.cut[requests] = true }) }

// CutReplies silences only what the server sends, so that a request can take
// effect while its reply is lost.
func (p *Proxy) CutReplies() { p.update(func() { p.cut[replies] = true }) }

// SetDelay adds a delay in each direction, without limiting throughput.
func (p *Proxy) SetDelay(delay time.Duration) { p.update(func() { p.delay = delay }) }

// Tap calls f with each chunk that a client sends, before it is forwarded.
// f may change the bytes and call the proxy's methods. nil removes the tap.
func (p *Proxy) Tap(f func(chunk []byte)) { p.update(func() { p.tap = f }) }

// Reset aborts every open connection at both ends.
func (p *Proxy) Reset() {
	p.update(func() {
		for c := range p.conns {
			p.abort(c)
		}
	})
}

// Refuse refuses new connections until Heal. Open ones go on.
func (p *Proxy) Refuse() {
	p.update(func() {
		if p.listener != nil {
			_ = p.listener.Close()
			p.listener = nil
		}
	})
}

// Heal ends any cut, delay and refusal. It panics if the port has been lost.
func (p *Proxy) Heal() {
	p.update(func() {
		p.cut, p.delay = [2]bool{}, 0
		if p.listener != nil || p.closed {
			return
		}
		// A child between fork and exec holds on to the old listener for a moment.
		if err := Poll("the port "+p.addr, func() (bool, error) { return p.listen() == nil, nil }); err != nil {
			panic(err)
		}
	})
}

// Connections is the number of open connections.
func (p *Proxy) Connections() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.conns)
}

// Close stops the proxy for good.
func (p *Proxy) Close() {
	p.update(func() { p.closed = true })
	p.Refuse()
	p.Reset()
}

func (p *Proxy) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.changed.Broadcast()
}

func (p *Proxy) listen() error {
	listener, err := net.Listen("tcp", p.addr)
	if err != nil {
		return err
	}
	p.listener = listener
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(listener, &proxied{client: client.(*net.TCPConn)})
		}
	}()
	return nil
}

func (p *Proxy) serve(from net.Listener, c *proxied) {
	p.update(func() {
		p.conns[c] = true
		if p.listener != from { // accepted just before Refuse
			p.abort(c)
		}
	})
	if !p.passable(c, requests) {
		return
	}
	server, err := p.dial()
	if err != nil {
		p.passable(c, replies)
		p.update(func() { p.abort(c) })
		return
	}
	defer server.Close()
	defer c.client.Close()
	p.update(func() { c.server = server.(*net.TCPConn) })

	var halves sync.WaitGroup
	halves.Go(func() { p.forward(c, requests, c.client, c.server) })
	halves.Go(func() { p.forward(c, replies, c.server, c.client) })
	halves.Wait()
	p.update(func() { delete(p.conns, c) })
}

func (p *Proxy) dial() (net.Conn, error) {
	for end := time.Now().Add(p.redialFor); ; time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", p.target); err == nil || !time.Now().Before(end) {
			return conn, err
		}
	}
}

// abort resets both ends of c. The caller holds p.mu.
func (p *Proxy) abort(c *proxied) {
	delete(p.conns, c)
	for _, conn := range []*net.TCPConn{c.client, c.server} {
		if conn != nil {
			_ = conn.SetLinger(0)
			_ = conn.Close()
		}
	}
}

// passable waits while the direction is cut, and reports whether c is still open.
func (p *Proxy) passable(c *proxied, d direction) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.cut[d] && p.conns[c] {
		p.changed.Wait()
	}
	return p.conns[c]
}

// chunk is the outcome of one read, on its way to the other end.
type chunk struct {
	data []byte
	err  error
	due  time.Time
}

func (p *Proxy) forward(c *proxied, d direction, from, to *net.TCPConn) {
	inFlight := make(chan chunk, 1024)
	go p.receive(d, from, inFlight)
	for next := range inFlight {
		time.Sleep(time.Until(next.due))
		switch open := p.passable(c, d); {
		case open && next.err == nil:
			// The opposite direction reports a dead peer, unless that one is cut.
			_, _ = to.Write(next.data)
		case open && errors.Is(next.err, io.EOF):
			_ = to.CloseWrite()
		default:
			p.update(func() { p.abort(c) })
		}
	}
}

func (p *Proxy) receive(d direction, from net.Conn, inFlight chan<- chunk) {
	defer close(inFlight)
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		data := bytes.Clone(buffer[:n])
		p.mu.Lock()
		tap, delay := p.tap, p.delay
		p.mu.Unlock()
		if tap != nil && d == requests && n > 0 {
			tap(data)
		}
		inFlight <- chunk{data, err, time.Now().Add(delay)}
		if err != nil {
			return
		}
	}
}
