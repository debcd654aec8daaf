// Goadapter lets the conformance scenarios drive the Go SDK.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"sync"

	"github.com/lockbroker/lockbroker/clientsdk/scenarios/message"
)

var (
	// These are keyed by the id of a request.
	clients, leases, cancels, gates sync.Map

	output   = json.NewEncoder(os.Stdout)
	outputMu sync.Mutex
)

func main() {
	input := json.NewDecoder(os.Stdin)
	for {
		var request message.Request
		if err := input.Decode(&request); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		ctx, cancel := context.WithCancel(context.Background())
		cancels.Store(request.ID, cancel)
		go func() {
			defer cancel()
			defer cancels.Delete(request.ID)
			c := call{request}
			reply, err := c.run(ctx)
			reply.Error = toError(err)
			c.send(reply)
		}()
	}
}

func (c call) send(response message.Response) {
	response.ID = c.ID
	outputMu.Lock()
	err := output.Encode(response)
	outputMu.Unlock()
	if err != nil {
		log.Fatal(err)
	}
}

func find[T any](table *sync.Map, id int) T {
	value, _ := table.Load(id)
	found, _ := value.(T)
	return found
}
