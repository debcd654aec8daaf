package root

import (
	"cmp"
	"errors"

	"go.uber.org/zap"

	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// Tokens are made from zxids, which fall back when ZooKeeper is rebuilt or restored. A session that
// finds them at or below its floor gives the root an offset. Such a ZooKeeper has also forgotten locks
// whose promises may still run, so a quarantine of one session timeout follows.

var errQuarantine = errors.New("ZooKeeper was rebuilt or restored, and earlier promises are being waited out")

func (r *Root) quarantine() string { return r.layout.Root + "/" + layout.QuarantineNode }

func (r *Root) checkTokens() {
	floor := r.floor()
	touch := store.Op{Kind: store.SetData, Path: r.layout.Questions(), Version: store.AnyVersion}
	r.s.Repeatable([]store.Op{touch}, func(results []store.Result, err error) {
		switch {
		case err != nil:
			r.startOver(err)
		case results[0].Stat.Mzxid > r.format.MaxZxid() || (floor > layout.MaxFloor && r.format.Token(results[0].Stat.Mzxid) < floor):
			r.startOver(layout.EpochTooHigh(results[0].Stat.Mzxid))
		case r.format.Token(results[0].Stat.Mzxid) <= floor:
			r.raiseAbove(floor)
		default:
			r.register()
		}
	})
}

// raiseAbove also deletes the znodes of the sessions that know the old format, which ends them.
func (r *Root) raiseAbove(floor int64) {
	sessions := r.layout.Sessions()
	r.reader.Get(sessions, func(dir store.Node, err error) {
		r.reader.Children(sessions, func(children []string, listErr error) {
			if err = cmp.Or(err, listErr); err != nil {
				r.startOver(err)
				return
			}
			ops := []store.Op{
				{Kind: store.SetData, Path: r.layout.Format(), Data: layout.FormatAbove(floor).Bytes(), Version: r.formatVersion},
				{Kind: store.Check, Path: sessions, Version: dir.Stat.Version},
				{Kind: store.Create, Path: r.quarantine(), Ephemeral: true},
			}
			for _, child := range children {
				ops = append(ops, store.Deletion(sessions+"/"+child))
			}
			r.s.Repeatable(ops, func(_ []store.Result, err error) {
				if err == nil {
					r.s.Took(count.RaisedTokenOffset)
					r.s.Log().Warn("ZooKeeper's tokens had fallen, and have been raised", zap.Int64("floor", floor))
				}
				r.startOver(session.UnlessMissing(err))
			})
		})
	})
}

// sitOutQuarantine abandons the session that began it, whose expiry then ends it.
func (r *Root) sitOutQuarantine() {
	r.reader.Get(r.quarantine(), func(node store.Node, err error) {
		if r.wait(errQuarantine); err == nil && node.Stat.Owner == r.s.ID() {
			r.s.Abandon(r.s.Outage())
		}
	})
}
