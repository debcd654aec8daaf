package harness

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
)

var (
	rootCount    atomic.Int64
	notPlainText = regexp.MustCompile(`[^A-Za-z0-9]+`)
	modeLine     = regexp.MustCompile(`(?m)^Mode: (\w+)`)
)

// UniqueRoot returns a top-level znode path that no other call returns. It
// does not create the znode.
func UniqueRoot(t testing.TB) string {
	return fmt.Sprintf("/%.24s-%d", notPlainText.ReplaceAllString(t.Name(), "_"), rootCount.Add(1))
}

// Ask sends a four-letter word, such as "cons", and returns the answer.
func (n *Node) Ask(word string) (string, error) { return n.ask(word, 30*time.Second) }

func (n *Node) ask(word string, timeout time.Duration) (string, error) {
	conn, err := net.DialTimeout("tcp", n.addr, timeout)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(timeout)); err != nil {
		return "", err
	}
	if _, err := io.WriteString(conn, word); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(conn)
	return string(answer), err
}

// Mode is "standalone", "leader", "follower" or "observer", or "" if the node is not
// serving or does not answer within a second.
func (n *Node) Mode() string {
	answer, _ := n.ask("srvr", time.Second)
	if match := modeLine.FindStringSubmatch(answer); match != nil {
		return match[1]
	}
	return ""
}

// Metrics are the numbers that mntr reports, such as "zk_packets_received".
func (n *Node) Metrics() (map[string]float64, error) {
	answer, err := n.Ask("mntr")
	if err != nil {
		return nil, err
	}
	metrics := map[string]float64{}
	for line := range strings.Lines(answer) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			metrics[name] = value
		}
	}
	if len(metrics) == 0 {
		return nil, fmt.Errorf("mntr on node %d: %q", n.ID, answer)
	}
	return metrics, nil
}

// Metric is the sum over all nodes of one of mntr's numbers.
func (z *ZooKeeper) Metric(t testing.TB, name string) int {
	t.Helper()
	sum := 0
	for _, n := range z.Nodes {
		metrics, err := n.Metrics()
		Must(t, err)
		value, ok := metrics[name]
		if !ok {
			t.Fatalf("mntr on node %d has no %s", n.ID, name)
		}
		sum += int(value)
	}
	return sum
}

// Watches returns the watched paths at or below root, once for each session
// that watches. ZooKeeper lists only watches on data and existence; those on
// children show only in the server-wide Metric "zk_watch_count".
func (z *ZooKeeper) Watches(t testing.TB, root string) []string {
	t.Helper()
	var paths []string
	for _, n := range z.Nodes {
		answer, err := n.Ask("wchc")
		Must(t, err)
		for line := range strings.Lines(answer) {
			if path := strings.TrimSpace(line); strings.HasPrefix(path+"/", strings.TrimSuffix(root, "/")+"/") {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return paths
}

// Connect opens a session for the test's own use.
func (z *ZooKeeper) Connect(t testing.TB) *zk.Conn {
	t.Helper()
	conn, err := Dial(z.Addrs()...)
	Must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// Dial opens a ZooKeeper session on one of addrs. The caller must Close it.
func Dial(addrs ...string) (*zk.Conn, error) {
	conn, _, err := zk.Connect(addrs, 40*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		return nil, err
	}
	if err := Poll("a ZooKeeper session", func() (bool, error) { return conn.State() == zk.StateHasSession, nil }); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// Znodes returns the sorted paths of all znodes below root, which need not exist.
func Znodes(t testing.TB, conn *zk.Conn, root string) []string {
	t.Helper()
	children, _, err := conn.Children(root)
	if errors.Is(err, zk.ErrNoNode) {
		return nil
	}
	Must(t, err)
	slices.Sort(children)
	var paths []string
	for _, child := range children {
		path := strings.TrimSuffix(root, "/") + "/" + child
		paths = append(append(paths, path), Znodes(t, conn, path)...)
	}
	return paths
}
