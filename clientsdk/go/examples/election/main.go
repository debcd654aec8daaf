// Election has two candidates lead in turn, while a follower watches.
package main

import (
	"context"
	"fmt"
	"log"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

const election = "scheduler/leader"

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	client, err := lockbroker.New(lockbroker.Options{})
	if err != nil {
		return err
	}
	defer client.Close()

	for _, candidate := range []string{"node-a:8080", "node-b:8080"} {
		term, err := client.Campaign(ctx, election, candidate)
		if err != nil {
			return err
		}
		// A real leader would now work until term.Context() ends.
		if err := awaitLeader(ctx, client, candidate); err != nil {
			return err
		}
		if err := term.Release(); err != nil {
			return err
		}
	}
	return nil
}

func awaitLeader(ctx context.Context, client *lockbroker.Client, wanted string) error {
	for leader, err := range client.FollowLeader(ctx, election) {
		if err != nil {
			return err
		}
		if leader.GetValue() == wanted { // leader is nil while there is none
			fmt.Println("the leader is", leader.GetValue())
			break
		}
	}
	return nil
}
