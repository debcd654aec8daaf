package main

import (
	"strings"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store/zkstore"
)

type serveCmd struct {
	ZooKeeper      string   `name:"zookeeper" required:"" placeholder:"HOST:PORT[,...][/CHROOT]" help:"The ZooKeeper ensemble."`
	Root           string   `default:"/lockbroker" help:"The znode under which locks live. Brokers with the same root exclude each other."`
	SessionTimeout duration `default:"20s" help:"The ZooKeeper session timeout to ask for. Locks outlive a dead broker by this long."`
	Share          []string `placeholder:"PREFIX=ZNODE" help:"Share the names under PREFIX with Curator, kazoo and go-zookeeper locks under ZNODE. Repeatable."`

	brokerFlags
	securityFlags
}

func (c *serveCmd) Run() error {
	servers, chroot, err := zkstore.ParseConnectString(c.ZooKeeper)
	if err != nil {
		return usageError("--zookeeper: %w", err)
	}
	places, err := c.layout(chroot)
	if err != nil {
		return usageError("%w", err)
	}
	b, err := c.newBroker(listenPolicy{allowRemote: c.allowRemote(), remedy: remoteRemedy})
	if err != nil {
		return err
	}
	if b.config.Guard, err = c.guard(b.config.Logger); err != nil {
		return usageError("%w", err)
	}
	config := zkstore.Config{Servers: servers, SessionTimeout: time.Duration(c.SessionTimeout), Logger: b.config.Logger}
	config.Private = places.Root
	for _, share := range places.Shares {
		config.Public = append(config.Public, share.Path)
	}
	if err := c.secureZooKeeper(&config); err != nil {
		return usageError("%w", err)
	}
	st, err := zkstore.New(config)
	if err != nil {
		return usageError("%w", err)
	}
	return b.run(st, places)
}

func (c *serveCmd) layout(chroot string) (layout.Layout, error) {
	var shares layout.Shares
	for _, text := range c.Share {
		share, err := layout.ParseShare(text)
		if err != nil {
			return layout.Layout{}, err
		}
		share.Path = chroot + share.Path
		shares = append(shares, share)
	}
	root := strings.TrimSpace(c.Root)
	if strings.HasPrefix(root, "/") {
		root = chroot + root
	}
	return layout.New(root, shares)
}
