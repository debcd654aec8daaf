package main

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store/zkstore"
)

type serveCmd struct {
	placeFlags
	SessionTimeout duration `default:"20s" help:"The ZooKeeper session timeout to ask for. Locks outlive a dead broker by this long."`
	TokenFloor     token    `placeholder:"TOKEN" help:"Grant only fencing tokens above this. For a ZooKeeper that was rebuilt or restored while no broker ran."`

	brokerFlags
	securityFlags
	ZooKeeperSecurity zooKeeperFlags `embed:"" prefix:"zookeeper-" group:"ZooKeeper security"`
}

func (c *serveCmd) Run() error {
	st, b, err := c.prepare()
	if err != nil {
		return err
	}
	places := b.config.Engine.Layout
	b.config.Logger.Info("starting", zap.Strings("zookeeper", st.Servers()), zap.String("root", places.Root),
		zap.Stringers("shares", places.Shares), zap.String("version", version()))
	go st.Renew(context.Background())
	return b.run(st, places)
}

// prepare checks the flags, and connects to nothing.
func (c *serveCmd) prepare() (*zkstore.Store, *broker, error) {
	servers, chroot, err := zkstore.ParseConnectString(c.ZooKeeper)
	if err != nil {
		return nil, nil, usageError("--zookeeper: %w", err)
	}
	places, err := c.layout(chroot)
	if err != nil {
		return nil, nil, usageError("%w", err)
	}
	b, err := c.newBroker(listenPolicy{allowRemote: c.allowRemote(), remedy: remoteRemedy})
	if err != nil {
		return nil, nil, err
	}
	if b.config.Engine.TokenFloor = int64(c.TokenFloor); c.TokenFloor > layout.MaxFloor {
		return nil, nil, usageError("--token-floor: must be at most %d, to leave room for tokens above it", int64(layout.MaxFloor))
	}
	if b.config.Guard, err = c.guard(b.config.Logger); err != nil {
		return nil, nil, usageError("%w", err)
	}
	config := zkstore.Config{Servers: servers, SessionTimeout: time.Duration(c.SessionTimeout), Logger: b.config.Logger}
	config.Private = places.Root
	if err := c.ZooKeeperSecurity.secure(&config); err != nil {
		return nil, nil, usageError("%w", err)
	}
	st, err := zkstore.New(config)
	if err != nil {
		return nil, nil, usageError("%w", err)
	}
	b.config.Engine.Layout = places
	return st, b, nil
}
