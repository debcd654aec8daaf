package lockengine

// requestSet is a session's requests in the order in which they came.
type requestSet struct {
	first, last *Request
	size        int
}

func (set *requestSet) add(r *Request) {
	if r.prev = set.last; r.prev != nil {
		r.prev.next = r
	} else {
		set.first = r
	}
	set.last = r
	set.size++
}

func (set *requestSet) remove(r *Request) {
	if r.prev != nil {
		r.prev.next = r.next
	} else {
		set.first = r.next
	}
	if r.next != nil {
		r.next.prev = r.prev
	} else {
		set.last = r.prev
	}
	r.prev, r.next = nil, nil
	set.size--
}

func (set *requestSet) all() []*Request {
	all := make([]*Request, 0, set.size)
	for r := set.first; r != nil; r = r.next {
		all = append(all, r)
	}
	return all
}
