// Election leads for a while, as a follower watches.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

const election, self = "scheduler/leader", "node-a:8080"

func main() {
	if err := run(); !errors.Is(err, context.Canceled) {
		log.Fatal(err)
	}
}

func run() error {
	client, err := lockbroker.New(lockbroker.Options{})
	if err != nil {
		return err
	}
	defer client.Close()

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	started := func(term context.Context, _ *lockbroker.Lease) error {
		fmt.Println(self, "leads")
		defer stop() // A real leader would work until term ends.
		return showLeader(term, client)
	}
	stopped := func(cause error) { fmt.Println(self, "has stopped:", cause) }
	return client.Lead(ctx, election, self, started, stopped)
}

func showLeader(ctx context.Context, client *lockbroker.Client) error {
	for leader, err := range client.FollowLeader(ctx, election) {
		if err != nil {
			return err
		}
		if leader != nil { // It is nil while there is none.
			fmt.Println("the leader is", leader.GetValue())
			break
		}
	}
	return nil
}
