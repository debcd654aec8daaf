package zkstore

import (
	"errors"
	"fmt"

	"github.com/go-zookeeper/zk"

	"github.com/lockbroker/lockbroker/lockengine/store"
)

// code is an error that a server sends.
type code int32

const (
	codeNoAuth       code = -102
	codeAuthFailed   code = -115
	codeAuthRequired code = -124
	codeThrottled    code = -127
)

type meaning struct {
	words, remedy string
	// is, if set, is what the store's contract calls it.
	is error
	// breaks means that it is about the connection or the session, and not the call.
	breaks bool
}

const (
	readServerLog = "see the server's log"
	reconnects    = "the broker reconnects by itself; if this goes on, see the server's load and log"
	neverAsked    = "the broker asks for nothing that causes this, so check that the server is Apache ZooKeeper"
)

var meanings = map[code]meaning{
	-1:   {words: "the server has failed", remedy: readServerLog},
	-2:   {words: "the server's state is inconsistent", remedy: readServerLog},
	-3:   {words: "the server's data is inconsistent", remedy: "stop that server, empty its data, and let it sync from the others"},
	-4:   {words: "the server has lost a connection", remedy: reconnects, breaks: true},
	-5:   {words: "the server could not decode or encode a message", remedy: "check that jute.maxbuffer is the same on all servers, and " + readServerLog},
	-6:   {words: "the server does not have this operation", remedy: "use Apache ZooKeeper 3.6 or later"},
	-7:   {words: "the operation timed out", remedy: reconnects, breaks: true},
	-8:   {words: "the server refuses a path or an argument", remedy: "keep --root and --share out of /zookeeper"},
	-12:  {words: "the server does not know the session", remedy: upgradeSessions, breaks: true},
	-13:  {words: "a new configuration has no quorum", remedy: neverAsked},
	-14:  {words: "another reconfiguration is under way", remedy: neverAsked},
	-100: {words: "the request is not valid", remedy: readServerLog},
	-101: {is: store.ErrNoNode},
	codeNoAuth: {
		words:  "the znode's ACL does not allow it",
		remedy: "give the broker the credentials that made the znode, or its identity the permissions cdrwa there",
	},
	-103: {is: store.ErrBadVersion},
	-108: {words: "the parent znode is ephemeral", remedy: "choose a --root or --share with no ephemeral znode in its path"},
	-110: {is: store.ErrNodeExists},
	-111: {is: store.ErrNotEmpty},
	-112: {
		// A follower passes a local session's write on, and the leader has never heard of that session.
		words: "the session has expired, or is local to its server", remedy: "raise --session-timeout if this is frequent; " + upgradeSessions,
		breaks: true,
	},
	-113: {words: "a callback is not valid", remedy: neverAsked},
	-114: {
		words:  "the server refuses the ACL",
		remedy: "for SASL it needs authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider",
	},
	codeAuthFailed: {words: "authentication has failed", remedy: "check the credentials, and that the server accepts their kind", breaks: true},
	-116:           {words: "the server is closing", remedy: reconnects, breaks: true},
	-117:           {words: "the server has no answer", remedy: reconnects, breaks: true},
	-118:           {words: "the session has moved to another server", remedy: reconnects, breaks: true},
	-119:           {words: "the server is read-only", remedy: "restore the ensemble's quorum", breaks: true},
	-120:           {words: "a local session cannot have ephemeral znodes", remedy: upgradeSessions},
	-121:           {words: "there is no such watch", remedy: neverAsked},
	-122:           {words: "the request timed out", remedy: reconnects, breaks: true},
	-123:           {words: "reconfiguration is turned off", remedy: neverAsked},
	codeAuthRequired: {
		words:  "the server requires authentication, such as SASL",
		remedy: "give --zookeeper-keytab, --zookeeper-sasl-file or --zookeeper-digest-file, whichever it enforces",
		breaks: true,
	},
	-125: {words: store.ErrQuota.Error(), remedy: "raise it with setquota, or hold fewer locks", is: store.ErrQuota},
	codeThrottled: {
		words:  "the server is throttling requests",
		remedy: "the broker retries them; lighten the server's load, or raise zookeeper.throttled_op_wait_time",
		breaks: true, // once retrying has not helped
	},
}

const upgradeSessions = "with localSessionsEnabled, the servers need localSessionsUpgradingEnabled=true"

func (c code) Error() string {
	m, known := meanings[c]
	if !known {
		m = meaning{words: "the server sent an error that is newer than this broker", remedy: readServerLog}
	}
	return fmt.Sprintf("%s (code %d): %s", m.words, int32(c), m.remedy)
}

func (c code) Unwrap() error { return meanings[c].is }

// err is the contract's own error for the outcomes that are part of normal work.
func (c code) err() error {
	if m := meanings[c]; c == 0 || (m.is != nil && m.words == "") {
		return m.is
	}
	return c
}

// libraryCodes are those that the library has an error for.
var libraryCodes = map[error]code{
	zk.ErrBadArguments: -8, zk.ErrAPIError: -100, zk.ErrNoNode: -101, zk.ErrNoAuth: codeNoAuth, zk.ErrBadVersion: -103,
	zk.ErrNoChildrenForEphemerals: -108, zk.ErrNodeExists: -110, zk.ErrNotEmpty: -111, zk.ErrSessionExpired: -112,
	zk.ErrInvalidACL: -114, zk.ErrAuthFailed: codeAuthFailed, zk.ErrClosing: -116, zk.ErrNothing: -117,
	zk.ErrSessionMoved: -118, zk.ErrReconfigDisabled: -123,
}

// translate takes an error of the library's, which gives most codes only as text.
func translate(err error) error {
	c, known := libraryCodes[err]
	if !known {
		if _, notCode := fmt.Sscanf(err.Error(), "unknown error: %d", &c); notCode != nil {
			return err
		}
	}
	return c.err()
}

// breaksConnection reports whether err is about the connection or the session, and not the call.
func breaksConnection(err error) bool {
	if c, ok := errors.AsType[code](err); ok {
		return meanings[c].breaks
	}
	return errors.Is(err, zk.ErrConnectionClosed) || errors.Is(err, zk.ErrNoServer)
}
