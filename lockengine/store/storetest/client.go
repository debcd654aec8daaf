// Package storetest holds every store to one set of tests.
package storetest

import (
	"sync"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/clientsdk/go/clock"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// patience runs out only when something is broken.
const patience = time.Minute

// What Client.Events holds, besides what a test adds with Note.
const (
	Connected    = "connected"
	Disconnected = "disconnected"
	Expired      = "expired"
)

// Client is a session on a real loop, with calls that block.
type Client struct {
	Loop    loop.Loop
	Session store.Session

	t         *testing.T
	events    chan string
	handshake store.Handshake
	cause     error
}

// Dial opens a session, which is closed when the test ends. It does not wait for the connection.
func Dial(t *testing.T, s store.Store) *Client {
	t.Helper()
	c := &Client{Loop: loop.New(clock.Now, nil), t: t, events: make(chan string, 4096)}
	c.Loop.Do(func() { c.Session = s.Open(c.Loop, listener{c}) })
	t.Cleanup(c.Close)
	return c
}

// Connect is Dial, and waits for the connection.
func Connect(t *testing.T, s store.Store) *Client {
	t.Helper()
	c := Dial(t, s)
	c.Expect(Connected)
	return c
}

// Note adds an event. It is for callbacks.
func (c *Client) Note(event string) { c.events <- event }

// Next waits for an event.
func (c *Client) Next() string {
	c.t.Helper()
	return receive(c.t, c.events)
}

// Expect waits for these events. Failed attempts to connect may come in between.
func (c *Client) Expect(events ...string) {
	c.t.Helper()
	for _, want := range events {
		got := c.Next()
		for got == Disconnected && want != Disconnected && (want == Connected || want == Expired) {
			got = c.Next()
		}
		if got != want {
			c.t.Fatalf("got the event %q, want %q", got, want)
		}
	}
}

// ExpectNothing fails if an event is waiting.
func (c *Client) ExpectNothing() {
	c.t.Helper()
	c.Loop.Do(func() {})
	if len(c.events) > 0 {
		c.t.Fatalf("got the event %q, want none", <-c.events)
	}
}

// Handshake is the latest one.
func (c *Client) Handshake() (h store.Handshake) {
	c.Loop.Do(func() { h = c.handshake })
	return h
}

// Cause is why the latest connection or attempt failed.
func (c *Client) Cause() (err error) {
	c.Loop.Do(func() { err = c.cause })
	return err
}

// Multi is Session.Multi.
func (c *Client) Multi(ops ...store.Op) ([]store.Result, error) {
	c.t.Helper()
	return await(c, func(done func([]store.Result, error)) { c.Session.Multi(ops, done) })
}

// Commit is a Multi that must succeed.
func (c *Client) Commit(ops ...store.Op) []store.Result {
	c.t.Helper()
	results, err := c.Multi(ops...)
	if err != nil {
		c.t.Fatalf("Multi: %v", err)
	}
	return results
}

// Get is Session.Get.
func (c *Client) Get(path string) (store.Node, error) {
	c.t.Helper()
	return await(c, func(done func(store.Node, error)) { c.Session.Get(path, done) })
}

// Read is a Get that must succeed.
func (c *Client) Read(path string) store.Node {
	c.t.Helper()
	node, err := c.Get(path)
	if err != nil {
		c.t.Fatalf("Get %s: %v", path, err)
	}
	return node
}

// Children is Session.Children.
func (c *Client) Children(path string) ([]string, error) {
	c.t.Helper()
	return await(c, func(done func([]string, error)) { c.Session.Children(path, done) })
}

// Watch is Session.Watch. It notes "LABEL changed" or "LABEL deleted".
func (c *Client) Watch(path, label string) (cancel func(), err error) {
	c.t.Helper()
	var onLoop func()
	_, err = await(c, func(done func(store.Node, error)) { onLoop = c.Session.Watch(path, done, c.noter(label)) })
	return func() { c.Loop.Do(onLoop) }, err
}

// WatchChildren is to Session.WatchChildren what Watch is to Session.Watch.
func (c *Client) WatchChildren(path, label string) ([]string, error) {
	c.t.Helper()
	return await(c, func(done func([]string, error)) { c.Session.WatchChildren(path, done, c.noter(label)) })
}

// Close is Session.Close.
func (c *Client) Close() {
	c.t.Helper()
	_, _ = await(c, func(done func(bool, error)) { c.Session.Close(func() { done(true, nil) }) })
}

// Create is the operation that makes an empty, lasting znode.
func Create(path string) store.Op { return store.Op{Kind: store.Create, Path: path} }

// Ephemeral is the operation that makes an empty, ephemeral znode.
func Ephemeral(path string) store.Op {
	return store.Op{Kind: store.Create, Path: path, Ephemeral: true}
}

// Set is the operation that sets a znode's data, whatever its version.
func Set(path, data string) store.Op {
	return store.Op{Kind: store.SetData, Path: path, Data: []byte(data), Version: store.AnyVersion}
}

// Delete is the operation that deletes a znode, whatever its version.
func Delete(path string) store.Op {
	return store.Op{Kind: store.Delete, Path: path, Version: store.AnyVersion}
}

func (c *Client) noter(label string) func(store.Event) {
	return func(event store.Event) {
		c.Note(label + map[store.Event]string{store.Changed: " changed", store.Deleted: " deleted"}[event])
	}
}

// await also checks that the callback runs once, and not during the call.
func await[T any](c *Client, call func(done func(T, error))) (value T, err error) {
	c.t.Helper()
	answered := make(chan struct{})
	answer := sync.OnceFunc(func() { close(answered) })
	c.Loop.Do(func() {
		expected := false
		call(func(v T, e error) {
			if !expected {
				c.t.Error("a callback ran during the call, or twice")
			}
			expected, value, err = false, v, e
			answer()
		})
		expected = true
	})
	receive(c.t, answered)
	return value, err
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatal("timed out waiting for the store")
	}
	return value
}

type listener struct{ c *Client }

func (l listener) Connected(h store.Handshake) {
	l.c.handshake = h
	l.c.Note(Connected)
}

func (l listener) Disconnected(cause error) {
	l.c.cause = cause
	l.c.Note(Disconnected)
}

func (l listener) Expired() { l.c.Note(Expired) }
