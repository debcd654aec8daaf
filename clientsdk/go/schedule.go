package lockbroker

import "github.com/lockbroker/lockbroker/clientsdk/go/protocol"

// schedule is a heap of leases, by when they are to be woken.
type schedule []*Lease

// slot is a lease's place in its client's schedule, whose mutex it needs.
type slot struct {
	at    protocol.Time
	index int
}

func (s *schedule) Len() int           { return len(*s) }
func (s *schedule) Less(i, j int) bool { return (*s)[i].slot.at < (*s)[j].slot.at }

func (s *schedule) Swap(i, j int) {
	all := *s
	all[i], all[j] = all[j], all[i]
	all[i].slot.index, all[j].slot.index = i, j
}

func (s *schedule) Push(item any) {
	lease, _ := item.(*Lease)
	lease.slot.index, *s = len(*s), append(*s, lease)
}

func (s *schedule) Pop() any {
	last := len(*s) - 1
	(*s)[last], *s = nil, (*s)[:last]
	return nil
}
