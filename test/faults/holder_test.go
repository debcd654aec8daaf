package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

// holderVariable makes the test binary a process that holds locks, and so can be killed or paused.
const holderVariable = "FAULTS_HOLDER"

// holderJob is what such a process holds: Name, or Count names that are Name and a number.
type holderJob struct {
	Address, Name string
	Count         int
	TTL           time.Duration
	StreamBound   bool
	// TellsOfResumes takes an interceptor, and with it a gRPC call for each lease.
	TellsOfResumes bool
}

// holderEvent is a line of its output.
type holderEvent struct {
	What   string // held, resumed or lost
	Reason pb.Reason
	At     time.Time
}

type holderProcess struct{ *harness.Process }

func startHolder(t *testing.T, job holderJob) holderProcess {
	self, err := os.Executable()
	must(t, err)
	text, err := json.Marshal(job)
	must(t, err)
	return holderProcess{harness.StartProcess(t, harness.Command{Path: self, Env: []string{holderVariable + "=" + string(text)}})}
}

// first returns the first event of a kind, if there has been one.
func (h holderProcess) first(what string) (holderEvent, bool) {
	for line := range strings.Lines(h.Stdout()) {
		var event holderEvent
		if json.Unmarshal([]byte(line), &event) == nil && event.What == what {
			return event, true
		}
	}
	return holderEvent{}, false
}

func (h holderProcess) await(t *testing.T, what string) holderEvent {
	t.Helper()
	must(t, h.AwaitStdout(fmt.Sprintf("%q", what)))
	event, _ := h.first(what)
	return event
}

// runHolder is the process's main function. It holds until it is killed.
func runHolder(text string) {
	var job holderJob
	orExit(json.Unmarshal([]byte(text), &job))
	hold := job.timed
	if job.StreamBound {
		hold = job.streamBound
	}
	take, names := hold(), make(chan string)
	var takers sync.WaitGroup
	for range 128 {
		takers.Go(func() {
			for name := range names {
				take(name)
			}
		})
	}
	if job.Count == 0 {
		names <- job.Name
	}
	for i := range job.Count {
		names <- fmt.Sprint(job.Name, i)
	}
	close(names)
	takers.Wait()
	announce("held", 0)
	time.Sleep(24 * time.Hour)
	os.Exit(1)
}

func (job holderJob) timed() func(name string) {
	options := lockbroker.Options{Address: job.Address, TTL: job.TTL}
	if job.TellsOfResumes {
		options.DialOptions = []grpc.DialOption{spy{opened: func() {}, durable: func() {}, resumed: func(bool) { announce("resumed", 0) }}.option()}
	}
	client, err := lockbroker.New(options)
	orExit(err)
	return func(name string) {
		lease, err := client.Acquire(context.Background(), name)
		orExit(err)
		context.AfterFunc(lease.Context(), func() {
			announce("lost", reasonOf(lease.Err()))
			_ = lease.Release() // it repeats the loss
		})
	}
}

func (job holderJob) streamBound() func(name string) {
	conn, err := dialStubs(job.Address)
	orExit(err)
	return func(name string) {
		stream, err := sendRaw(context.Background(), conn, &pb.AcquireRequest{Name: name})
		orExit(err)
		_, err = next(stream, grantedEvent)
		orExit(err)
		go func() {
			lost, _ := next(stream, lostEvent) // the end of the stream is a loss too
			announce("lost", lost.GetReason())
		}()
	}
}

func announce(what string, reason pb.Reason) {
	orExit(json.NewEncoder(os.Stdout).Encode(holderEvent{what, reason, time.Now()}))
}

func orExit(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
