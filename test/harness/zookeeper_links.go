package harness

import (
	"bytes"
	"time"
)

// route is the direction in which one node connects to another.
type route struct{ from, to *Node }

// link is the proxies on a route, one for each of the two server ports.
type link struct{ quorum, election *Proxy }

func (z *ZooKeeper) launchLinks() error {
	z.links = map[route]link{}
	for _, from := range z.Nodes {
		for _, to := range z.Nodes {
			if from == to {
				continue
			}
			// A follower often calls before its new leader listens. It would retry a
			// refusal, but not the reset that a proxy makes of one, and the election
			// would then take all of initLimit.
			quorum, err := launchProxy(to.quorumAddr, time.Second)
			if err != nil {
				return err
			}
			election, err := LaunchProxy(to.electionAddr)
			if err != nil {
				quorum.Close()
				return err
			}
			z.links[route{from, to}] = link{quorum, election}
		}
	}
	// An election connection opens with the caller's own address, where the peer
	// may call back. Swap in the proxy's, which is as long, or that call would
	// get round a cut.
	for r, l := range z.links {
		direct, back := []byte(r.from.electionAddr), []byte(z.links[route{r.to, r.from}].election.Addr())
		l.election.Tap(func(chunk []byte) { copy(chunk, bytes.ReplaceAll(chunk, direct, back)) })
	}
	return nil
}

// peerAddrs are the addresses at which from reaches to.
func (z *ZooKeeper) peerAddrs(from, to *Node) (quorum, election string) {
	if l, ok := z.links[route{from, to}]; ok {
		return l.quorum.Addr(), l.election.Addr()
	}
	return to.quorumAddr, to.electionAddr
}

// Links returns the proxies that carry all traffic between n and the given
// peers, or between n and every other node if none is given. It panics unless
// the ensemble has PeerProxies.
func (z *ZooKeeper) Links(n *Node, peers ...*Node) []*Proxy {
	if z.links == nil {
		panic("harness: Links needs ZooKeeperOptions.PeerProxies")
	}
	if len(peers) == 0 {
		peers = z.Nodes
	}
	var proxies []*Proxy
	for _, peer := range peers {
		if peer != n {
			out, in := z.links[route{n, peer}], z.links[route{peer, n}]
			proxies = append(proxies, out.quorum, out.election, in.quorum, in.election)
		}
	}
	return proxies
}

// Isolate silently cuts n off from the other nodes. Clients still reach it.
func (z *ZooKeeper) Isolate(n *Node) {
	for _, p := range z.Links(n) {
		p.Cut()
	}
}

// Heal heals every link between the nodes.
func (z *ZooKeeper) Heal() {
	for _, l := range z.links {
		l.quorum.Heal()
		l.election.Heal()
	}
}
