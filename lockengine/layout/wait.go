package layout

import (
	"crypto/sha256"
	"encoding/base64"
	"strconv"

	"github.com/lockbroker/lockbroker/lockengine/store"
)

// Wait is the data of an ephemeral znode that describes a wait which has lasted, and keeps others waiting.
type Wait struct {
	Places []Place `json:"places"`
	// Since and Ends are by ZooKeeper's clock. Ends is zero for a wait without limit.
	Since int64 `json:"since"`
	Ends  int64 `json:"ends,omitempty"`
}

// NoPlace is the Seq of an unfair waiter.
const NoPlace = -1

// Place is where a Wait stands in one queue.
type Place struct {
	Name string `json:"name"`
	Seq  int64  `json:"seq"`
	// Kind is the Code of its znode's kind.
	Kind string `json:"kind,omitempty"`
}

// Pointer is the data of an ephemeral znode that leads from a token to the Wait that keeps it in its queue.
type Pointer struct {
	Wait string `json:"wait"`
	// Certain means that the token stays for as long as the wait lasts.
	Certain bool `json:"certain,omitempty"`
}

// Waits returns the directory of all waits and pointers. Brokers never list it.
func (l Layout) Waits() string { return l.Root + "/" + WaitsNode }

// Wait returns the path of a wait.
func (l Layout) Wait(id string) string { return l.Waits() + "/" + id }

// Pointer returns the path of a token's pointer.
func (l Layout) Pointer(name string, token int64) string {
	sum := sha256.Sum256([]byte(strconv.FormatInt(token, 10) + " " + name))
	return l.Waits() + "/" + base64.RawURLEncoding.EncodeToString(sum[:15])
}

// WaitCost is an upper bound on what a wait or a pointer adds to the transaction that ends a session.
func (l Layout) WaitCost() int { return store.PathBytes(l.Pointer("", 0)) }
