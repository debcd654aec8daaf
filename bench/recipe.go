package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/go-zookeeper/zk"

	"github.com/lockbroker/lockbroker/test/harness"
)

// deployRecipe is for a library that makes a directory under root for each name. Those of names that
// will hardly come again are removed after each round, or ZooKeeper would carry or reap them in the
// other contenders' time.
func deployRecipe(root string) func(*stage, *scope, workload) (*deployment, error) {
	return func(s *stage, sc *scope, w workload) (*deployment, error) {
		d, err := deployZooKeeper(s, sc, w)
		if err == nil && w.openLoop() && w.rareNames == 0 {
			d.tidy = func() error { return removeChildren(d.addrs[0], root, w.rarePrefix()) }
		}
		return d, err
	}
}

func removeChildren(server, parent, prefix string) error {
	conn, err := harness.Dial(server)
	if err != nil {
		return err
	}
	defer conn.Close()
	return harness.Poll("the removal of "+parent+"/"+prefix+"*", func() (bool, error) {
		children, _, err := conn.Children(parent)
		var deletes []any
		for _, child := range children {
			if strings.HasPrefix(child, prefix) {
				deletes = append(deletes, &zk.DeleteRequest{Path: parent + "/" + child, Version: -1})
			}
		}
		for batch := range slices.Chunk(deletes, mostPerMulti) {
			// ZooKeeper may have reaped one meanwhile, or still have to end a restarted client's session.
			if _, err := conn.Multi(batch...); errors.Is(err, zk.ErrNoNode) || errors.Is(err, zk.ErrNotEmpty) {
				return false, nil
			} else if err != nil {
				return false, err
			}
		}
		return true, err
	})
}
