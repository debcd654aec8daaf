package harness

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// ZooKeeperOptions configures ZooKeeper. The zero value is a standalone server
// tuned for tests, which grants session timeouts from two ticks to 60 s.
type ZooKeeperOptions struct {
	Version string // default that of scripts/zookeeper-pom.xml
	Nodes   int    // default 1
	// Observers is how many of the nodes, the last ones, are observers that follow a follower. As all
	// followers take them on one port, each node has a loopback address of its own, which needs Linux.
	Observers int
	// Epoch, if set, is where the epochs start. A single node is then an ensemble of one.
	Epoch    int
	TickTime time.Duration // default 250 ms
	// SyncLimit is how many ticks of silence part a follower from its leader.
	// The default is 5, or as many as make 3 s if that is more.
	SyncLimit   int
	Fsync       bool     // force each transaction to disk, as in production
	FullJIT     bool     // the JVM's defaults, rather than flags for a quick start
	PeerProxies bool     // put proxies between the nodes; see Links
	Config      []string // more lines for zoo.cfg, which override the harness's
	JVMFlags    []string
}

// ZooKeeper is a standalone server or an ensemble.
type ZooKeeper struct {
	Nodes []*Node

	dir   string
	links map[route]link
}

// Node is one ZooKeeper server.
type Node struct {
	*Process
	ID int // from 1

	addr, quorumAddr, electionAddr, role string
}

// SharedZooKeeper returns a standalone server that all tests of the package
// share. They must not disturb it, and each keeps below its own UniqueRoot.
func SharedZooKeeper(t testing.TB) *ZooKeeper {
	t.Helper()
	z, err := sharedZooKeeper()
	Must(t, err)
	return z
}

var sharedZooKeeper = sync.OnceValues(func() (*ZooKeeper, error) {
	z, err := LaunchZooKeeper(ZooKeeperOptions{})
	if err == nil {
		onShutdown(z.Close)
	}
	return z, err
})

// StartZooKeeper starts a ZooKeeper for this test alone.
func StartZooKeeper(t testing.TB, options ZooKeeperOptions) *ZooKeeper {
	t.Helper()
	z, err := LaunchZooKeeper(options)
	Must(t, err)
	t.Cleanup(z.Close)
	for _, n := range z.Nodes {
		n.endWith(t)
	}
	return z
}

// LaunchZooKeeper starts ZooKeeper and waits until every node serves. The
// caller must Close it.
func LaunchZooKeeper(options ZooKeeperOptions) (*ZooKeeper, error) {
	dir, err := os.MkdirTemp("", "lockbroker-zookeeper-")
	if err != nil {
		return nil, err
	}
	z := &ZooKeeper{dir: dir}
	for i := range cmp.Or(options.Nodes, 1) {
		n := &Node{ID: i + 1, addr: FreeAddr(), quorumAddr: FreeAddr(), electionAddr: FreeAddr(), role: "participant"}
		if options.Observers > 0 {
			n.quorumAddr = fmt.Sprintf("127.0.0.%d:%s", n.ID, port(n.quorumAddr))
			if n.ID > options.Nodes-options.Observers {
				n.role = "observer"
			}
		}
		z.Nodes = append(z.Nodes, n)
	}
	if err := z.launch(options); err != nil {
		z.Close()
		return nil, fmt.Errorf("starting ZooKeeper: %w", err)
	}
	return z, nil
}

func (z *ZooKeeper) launch(options ZooKeeperOptions) error {
	found, err := Prepare("scripts/zookeeper.sh", options.Version)
	if err != nil {
		return err
	}
	java, classPath, _ := strings.Cut(found, "\n")
	if options.Observers > 0 {
		options.Config = append(slices.Clone(options.Config), "observerMasterPort="+port(FreeAddr()))
	}
	if options.PeerProxies {
		if err := z.launchLinks(); err != nil {
			return err
		}
	}
	for _, n := range z.Nodes {
		config, err := z.writeConfig(n, options)
		if err != nil {
			return err
		}
		args := append(jvmFlags(options), "-cp", classPath, "org.apache.zookeeper.server.quorum.QuorumPeerMain", config)
		p, err := LaunchProcess(Command{Path: java, Args: args})
		if err != nil {
			return err
		}
		n.Process = p
	}
	return z.AwaitServing()
}

func jvmFlags(options ZooKeeperOptions) []string {
	flags := []string{
		"-XX:-UsePerfData", // a killed JVM would leave its file behind
		"-Dzookeeper.jmx.log4j.disable=true",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-Dorg.slf4j.simpleLogger.showDateTime=true",
		"-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
	}
	if !options.FullJIT {
		flags = append(flags, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g")
	}
	return append(flags, options.JVMFlags...)
}

// writeConfig makes n's data directory and returns the path of its zoo.cfg.
func (z *ZooKeeper) writeConfig(n *Node, options ZooKeeperOptions) (string, error) {
	dir := filepath.Join(z.dir, strconv.Itoa(n.ID))
	tick := cmp.Or(options.TickTime, 250*time.Millisecond)
	lines := []string{
		"dataDir=" + dir,
		"clientPortAddress=127.0.0.1",
		"clientPort=" + port(n.addr),
		fmt.Sprint("tickTime=", tick.Milliseconds()),
		fmt.Sprint("initLimit=", max(10, int(10*time.Second/tick))),
		fmt.Sprint("syncLimit=", cmp.Or(options.SyncLimit, max(5, int(3*time.Second/tick)))),
		"maxSessionTimeout=60000",
		"maxClientCnxns=0",
		"admin.enableServer=false",
		"4lw.commands.whitelist=*",
	}
	if !options.Fsync {
		lines = append(lines, "forceSync=no")
	}
	if len(z.Nodes) > 1 || options.Epoch > 0 {
		lines = append(lines, "standaloneEnabled=false", "peerType="+n.role)
		for _, peer := range z.Nodes {
			lines = append(lines, z.ServerLine(n, peer))
		}
	}
	if err := os.MkdirAll(filepath.Join(dir, "version-2"), 0o700); err != nil {
		return "", err
	}
	files := map[string]int{"myid": n.ID}
	if options.Epoch > 0 {
		files["version-2/acceptedEpoch"], files["version-2/currentEpoch"] = options.Epoch, options.Epoch
	}
	for name, number := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(strconv.Itoa(number)), 0o600); err != nil {
			return "", err
		}
	}
	path := filepath.Join(dir, "zoo.cfg")
	return path, os.WriteFile(path, []byte(strings.Join(slices.Concat(lines, options.Config), "\n")), 0o600)
}

// ServerLine is how the configuration of one node names another.
func (z *ZooKeeper) ServerLine(from, to *Node) string {
	quorum, election := z.peerAddrs(from, to)
	return fmt.Sprintf("server.%d=%s:%s:%s;%s", to.ID, quorum, port(election), to.role, to.addr)
}

// Close kills the servers and removes their data.
func (z *ZooKeeper) Close() {
	for _, n := range z.Nodes {
		if n.Process != nil {
			n.Kill()
		}
	}
	for _, l := range z.links {
		l.quorum.Close()
		l.election.Close()
	}
	_ = os.RemoveAll(z.dir)
}

// Addr is the nodes' client addresses, separated by commas.
func (z *ZooKeeper) Addr() string { return strings.Join(z.Addrs(), ",") }

// Addrs are the nodes' client addresses.
func (z *ZooKeeper) Addrs() []string {
	addrs := make([]string, len(z.Nodes))
	for i, n := range z.Nodes {
		addrs[i] = n.addr
	}
	return addrs
}

// AwaitServing waits until every node serves clients.
func (z *ZooKeeper) AwaitServing() error {
	for _, n := range z.Nodes {
		if err := n.AwaitServing(); err != nil {
			return err
		}
	}
	return nil
}

// Leader waits until exactly one node says that it leads, and returns it.
func (z *ZooKeeper) Leader() (*Node, error) {
	var leaders []*Node
	err := Poll("a ZooKeeper leader", func() (bool, error) {
		leaders = slices.DeleteFunc(slices.Clone(z.Nodes), func(n *Node) bool {
			mode := n.Mode()
			return mode != "leader" && mode != "standalone"
		})
		return len(leaders) == 1, nil
	})
	if err != nil {
		return nil, err
	}
	return leaders[0], nil
}

// Addr is the node's client address.
func (n *Node) Addr() string { return n.addr }

// AwaitServing waits until the node serves clients, which takes a quorum.
// Call it after Restart.
func (n *Node) AwaitServing() error {
	return n.await(fmt.Sprintf("ZooKeeper node %d to serve", n.ID), func() bool { return n.Mode() != "" })
}
