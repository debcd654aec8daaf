package lockengine

import (
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/internal/queue"
	"github.com/lockbroker/lockbroker/lockengine/internal/recipe"
	"github.com/lockbroker/lockbroker/lockengine/layout"
)

// bookmark lets a resume of the request skip its reads. It is nil where they are needed.
func (r *Request) bookmark(hold recipe.Hold, held bool) []byte {
	places := hold.Claim.Places()
	if held && slices.ContainsFunc(places, (*queue.Place).MayFollowLeftovers) {
		return nil // only the seal in its znode gives the right to delete those
	}
	b := layout.Bookmark{Kind: places[0].Kind, Attempt: places[0].Attempt, Held: held, Since: places[0].Since(), Marks: r.marks(hold)}
	return r.m.root.Signer().Sign(b, r.spec.Identity, places[0].ID, r.spec.Names)
}

func (r *Request) marks(hold recipe.Hold) []layout.Mark {
	marks := make([]layout.Mark, len(r.dirs))
	for i, p := range hold.Claim.Places() {
		marks[i] = layout.Mark{Seq: p.Seq, Czxid: p.Czxid(), Token: hold.Token(p)}
	}
	return marks
}

// bookmarked returns the znodes that the resume's bookmark describes, or nil.
func (r *resumption) bookmarked() []*queue.Found {
	b, genuine := r.m.root.Signer().Open(r.spec.Resume.Bookmark, r.spec.Identity, r.fair.ID(), r.spec.Names)
	if !genuine || b.TTL != 0 || b.Held != (r.ticket != nil) {
		return nil
	}
	var record layout.Record
	if b.Held {
		record.Seal = layout.Seal(r.spec.Identity, r.ticket.Secret)
	}
	found := make([]*queue.Found, len(b.Marks))
	for i, mark := range b.Marks {
		z := layout.Znode{Kind: b.Kind, ID: r.fair.ID(), Attempt: b.Attempt, Seq: mark.Seq}.Named(r.queues[i].Dir().Shared())
		found[i] = &queue.Found{Record: record, Earlier: queue.Earlier{Znode: z, Token: mark.Token, Since: b.Since, Czxid: mark.Czxid}}
	}
	return found
}
