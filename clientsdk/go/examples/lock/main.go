// Lock runs a job under a lock, and shows what a second contender is told meanwhile.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	client, err := lockbroker.New(lockbroker.Options{}) // LOCKBROKER_ADDR, or 127.0.0.1:5625
	if err != nil {
		return err
	}
	defer client.Close()

	// The job's ctx ends if the lock is lost.
	return client.Do(ctx, "jobs/nightly", func(ctx context.Context, lease *lockbroker.Lease) error {
		fmt.Println("holding jobs/nightly with token", lease.Token())

		_, err := client.TryAcquire(ctx, "jobs/nightly")
		var busy *lockbroker.Error
		if errors.As(err, &busy) && errors.Is(err, lockbroker.ErrBusy) {
			for _, holder := range busy.Holders {
				fmt.Println("a second try is busy: held by", holder.GetOwner())
			}
			return nil
		}
		return err
	}, lockbroker.WithOwner("the nightly job"))
}
