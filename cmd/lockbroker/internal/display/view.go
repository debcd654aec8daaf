package display

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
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

	WaitedSeconds    float64    `json:"waited_seconds"`
	HeldSeconds      float64    `json:"held_seconds"`
	ExpiresInSeconds *float64   `json:"expires_in_seconds"`
	Released         bool       `json:"released"`
	WaitsFor         []waitView `json:"waits_for"`

	age, waited, held, left string
}

type waitView struct {
	Name       string  `json:"name"`
	AgeSeconds float64 `json:"age_seconds"`

	age string
}

func viewLock(lock *lockbroker.LockState) lockView {
	return lockView{
		Name:        lock.GetName(),
		Kind:        word(lock.GetKind(), "free"),
		Permits:     lock.GetPermits(),
		HolderCount: lock.GetHolderCount(),
		WaiterCount: lock.GetWaiterCount(),
		Holders:     viewAll(lock.GetHolders(), viewHolder),
		Waiters:     viewAll(lock.GetWaiters(), viewContender),
		Path:        lock.GetPath(),
	}
}

func viewHolder(holder *lockbroker.Contender) contenderView {
	view, waited := viewContender(holder), holder.GetWaited().AsDuration()
	held := max(holder.GetAge().AsDuration()-waited, 0)
	view.WaitedSeconds, view.waited, view.HeldSeconds, view.held = seconds(waited), age(waited), seconds(held), age(held)
	if left := holder.GetExpiresIn(); left != nil {
		view.ExpiresInSeconds, view.left = new(seconds(left.AsDuration())), age(left.AsDuration())
	}
	return view
}

// viewContender takes it for a waiter.
func viewContender(contender *lockbroker.Contender) contenderView {
	since := contender.GetAge().AsDuration()
	return contenderView{
		Owner:      contender.GetOwner(),
		Mode:       word(contender.GetMode(), "exclusive"),
		Policy:     word(contender.GetPolicy(), "fair"),
		Token:      strconv.FormatInt(contender.GetFencingToken(), 10),
		Since:      contender.GetSince().AsTime(),
		AgeSeconds: seconds(since),
		Value:      contender.GetValue(),
		Revoked:    contender.GetRevoked(),
		Foreign:    contender.GetForeign(),
		Znode:      contender.GetZnode(),

		WaitedSeconds: seconds(since),
		Released:      contender.GetReleased(),
		WaitsFor: viewAll(contender.GetWaitsFor(), func(wait *pb.Wait) waitView {
			return waitView{wait.GetName(), seconds(wait.GetAge().AsDuration()), age(wait.GetAge().AsDuration())}
		}),

		age:    age(since),
		waited: age(since),
	}
}

func (c contenderView) who() string { return cmp.Or(Escape(c.Owner), "an unnamed owner") }

func seconds(d time.Duration) float64 { return d.Round(time.Millisecond).Seconds() }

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
