package stress

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"log/slog"
	"os"
	"testing"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/test/harness"
)

// childVariable makes the test binary a client in a process of its own, which no flood can starve.
const childVariable = "STRESS_CHILD"

const bystanderLocks = 200

type childJob struct {
	Address string
	// Waiters, if above zero, makes it queue that many on Name. Otherwise it is the bystander.
	Waiters int
	Name    string
}

func startChild(t *testing.T, job childJob) *harness.Process {
	self, err := os.Executable()
	must(t, err)
	text, err := json.Marshal(job)
	must(t, err)
	child := harness.StartProcess(t, harness.Command{Path: self, Env: []string{childVariable + "=" + string(text)}})
	must(t, child.AwaitStdout("ready"))
	return child
}

func runChild(text string) {
	var job childJob
	orExit(json.Unmarshal([]byte(text), &job))
	client, err := lockbroker.New(lockbroker.Options{Address: job.Address, Logger: slog.New(slog.DiscardHandler)})
	orExit(err)
	if job.Waiters == 0 {
		standBy(client)
	}
	for range job.Waiters {
		go func() {
			_, err := client.Acquire(context.Background(), job.Name)
			orExit(err)
		}()
	}
	fmt.Println("ready")
	time.Sleep(time.Hour)
	os.Exit(1)
}

// standBy holds some locks, and takes another now and then. It prints its slowest acquire so far, and
// exits if anything fails.
func standBy(client *lockbroker.Client) {
	for i := range bystanderLocks {
		lease, err := client.Acquire(context.Background(), fmt.Sprint("bystander/", os.Getpid(), "/", i))
		orExit(err)
		context.AfterFunc(lease.Context(), func() { orExit(lease.Err()) })
	}
	fmt.Println("ready")
	var slowest time.Duration
	for i := 0; ; i++ {
		start := time.Now()
		lease, err := client.Acquire(context.Background(), fmt.Sprint("passing/", os.Getpid(), "/", i))
		orExit(err)
		slowest = max(slowest, time.Since(start))
		fmt.Println(slowest)
		orExit(lease.Release())
		time.Sleep(50 * time.Millisecond)
	}
}

func orExit(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
