// Jobs shows a job that runs once, a lock that is passed on as text, and a deadlock.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

func main() {
	client, err := lockbroker.New(lockbroker.Options{})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	if err := errors.Join(runOnce(ctx, client), runOnce(ctx, client), passOn(ctx, client), deadlock(ctx, client), client.Close()); err != nil {
		log.Fatal(err)
	}
}

func report(context.Context, *lockbroker.Lease) error {
	fmt.Println("the report runs")
	return nil
}

func runOnce(ctx context.Context, client *lockbroker.Client) error {
	err := client.Do(ctx, "jobs/report", report,
		lockbroker.WithWait(0), lockbroker.WithMinHold(5*time.Minute), lockbroker.WithMaxHold(time.Hour))
	if errors.Is(err, lockbroker.ErrBusy) {
		return nil // Another host has this turn.
	}
	return err
}

func passOn(ctx context.Context, client *lockbroker.Client) error {
	handle, err := client.AcquireLease(ctx, "deploy", 30*time.Minute)
	if err != nil {
		return err
	}
	text := handle.Text() // a secret

	// Later, in any process:
	handle, err = client.Handle(text)
	if err != nil {
		return err
	}
	wasHeld, err := handle.Release(ctx)
	fmt.Println("the deploy kept its lock:", wasHeld)
	return err
}

func deadlock(ctx context.Context, client *lockbroker.Client) error {
	err := client.Do(ctx, "a", func(ctx context.Context, _ *lockbroker.Lease) error {
		return client.Do(ctx, "a", report) // ctx says that "a" is held
	})
	if errors.Is(err, lockbroker.ErrDeadlock) {
		fmt.Println(err)
		return nil
	}
	return err
}
