package main

import (
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store/memstore"
)

type devCmd struct {
	brokerFlags
}

func (c *devCmd) Run() error {
	b, err := c.newBroker(listenPolicy{remedy: "dev is for one machine; use serve to share locks"})
	if err != nil {
		return err
	}
	b.config.Logger.Warn("locks are kept in this process's memory, and end with it")
	return b.run(memstore.New(), layout.Layout{Root: "/lockbroker"})
}
