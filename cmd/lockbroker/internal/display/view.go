package display

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

// lockView is a name's state as --json prints it. The tables are made from it too.
type lockView struct {
	Name        string          `json:"name"`
	Kind        string          `json:"kind"`
	Permits     uint32          `json:"permits"`
	HolderCount uint32          `json:"holder_count"`
	WaiterCount uint32          `json:"waiter_count"`
	Holders     []contenderView `json:"holders"`
	Waiters     []contenderView `json:"waiters"`
	Path        string          `json:"path"`
}

type contenderView struct {
	Owner      string    `json:"owner"`
	Mode       string    `json:"mode"`
	Policy     string    `json:"policy"`
	Token      string    `json:"fencing_token"`
	Since      time.Time `json:"since"`
	AgeSeconds float64   `json:"age_seconds"`
	Value      string    `json:"value"`
	Revoked    bool      `json:"revoked"`
	Foreign    bool      `json:"foreign"`
	Znode      string    `json:"znode"`

	age string
}

func viewLock(lock *lockbroker.LockState) lockView {
	return lockView{
		Name:        lock.GetName(),
		Kind:        word(lock.GetKind(), "free"),
		Permits:     lock.GetPermits(),
		HolderCount: lock.GetHolderCount(),
		WaiterCount: lock.GetWaiterCount(),
		Holders:     viewAll(lock.GetHolders(), viewContender),
		Waiters:     viewAll(lock.GetWaiters(), viewContender),
		Path:        lock.GetPath(),
	}
}

func viewContender(contender *lockbroker.Contender) contenderView {
	return contenderView{
		Owner:      contender.GetOwner(),
		Mode:       word(contender.GetMode(), "exclusive"),
		Policy:     word(contender.GetPolicy(), "fair"),
		Token:      strconv.FormatInt(contender.GetFencingToken(), 10),
		Since:      contender.GetSince().AsTime(),
		AgeSeconds: contender.GetAge().AsDuration().Round(time.Millisecond).Seconds(),
		Value:      contender.GetValue(),
		Revoked:    contender.GetRevoked(),
		Foreign:    contender.GetForeign(),
		Znode:      contender.GetZnode(),
		age:        age(contender.GetAge().AsDuration()),
	}
}

// viewAll never returns nil, which JSON would show as null.
func viewAll[Item, View any](items []Item, view func(Item) View) []View {
	views := make([]View, len(items))
	for i, item := range items {
		views[i] = view(item)
	}
	return views
}

// word turns an enum value such as MODE_SHARED into "shared".
func word(value fmt.Stringer, unspecified string) string {
	name := value.String()
	name = name[strings.Index(name, "_")+1:]
	if name == "UNSPECIFIED" {
		return unspecified
	}
	return strings.ToLower(name)
}
