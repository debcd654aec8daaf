// Package count records how often the engine's short cuts and recoveries take effect. The simulation
// fails if one never does, as it would then be untested.
package count

// Path is a short cut or a recovery.
type Path string

// All lists every path.
var All []Path

func path(name string) Path {
	All = append(All, Path(name))
	return Path(name)
}

// The short cuts.
var (
	JoinedNewDirectory = path("a join made the directory")
	JoinedAlone        = path("a join counted itself alone")
	JoinedInStep       = path("a join followed another in one Multi")
	JoinedByCount      = path("a join's number and count matched the view")
	SeizedName         = path("a durable lease was made with its directory")
	HandedOn           = path("a release handed on inside the broker")
	BlockerWent        = path("a blocker's deletion needed no read")
	WatchedAllBlockers = path("a waiter watched all of its blockers")
	WatchedDirectory   = path("a large semaphore watched its directory")
	PassedTurn         = path("an unfair turn was passed on")
	TriedByLooking     = path("a try was answered from a listing")
	ResumedByBookmark  = path("a resume took its znodes over without a read")
	Gathered           = path("a Multi waited for its clients, and they came")
	SweptUnread        = path("directories were swept without a read")
)

// The recoveries.
var (
	FoundCommitted    = path("a Multi with a lost reply had committed")
	FencedOff         = path("a Multi with a lost reply was fenced off")
	CutMulti          = path("a Multi was cut before a write that another spoilt")
	CaughtByReading   = path("a read caught a write that would be refused")
	QueuedTurn        = path("an unfair turn queued without the gate")
	ResumedByReading  = path("a resume read its znodes and took them over")
	DeletedLeftover   = path("a resumed holder deleted a leftover")
	DeletedCompanion  = path("a gate or twin was deleted without its znode")
	RenewedDirectory  = path("a directory's numbers started again")
	ReleasedAgain     = path("a repeated release deleted a znode")
	AskedAboutTurn    = path("a repeated release asked who has a turn")
	ReadStateAgain    = path("a state was read again after a znode went")
	ReapedLease       = path("a durable lease was deleted when its time was up")
	AdoptedLease      = path("a resume found its request durable")
	NudgedVictim      = path("a wait told another's broker of their deadlock")
	BrokeDeadlock     = path("a deadlock was broken")
	ReportedDeadlock  = path("a possible deadlock was reported")
	SweptOrphans      = path("directories were scanned for orphans")
	RaisedTokenOffset = path("tokens were raised above a floor")
)
