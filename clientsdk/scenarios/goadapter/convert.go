package main

import (
	"context"
	"errors"
	"strings"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/clientsdk/scenarios/message"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// In order, as a loss by Close also matches ErrClosed.
var kinds = []struct {
	name string
	err  error
}{
	{"busy", lockbroker.ErrBusy},
	{"lost", lockbroker.ErrLost},
	{"unavailable", lockbroker.ErrUnavailable},
	{"invalid", lockbroker.ErrInvalid},
	{"denied", lockbroker.ErrDenied},
	{"mismatch", lockbroker.ErrMismatch},
	{"limit", lockbroker.ErrLimit},
	{"closed", lockbroker.ErrClosed},
	{"cancelled", context.Canceled},
}

func toError(err error) *message.Error {
	if err == nil {
		return nil
	}
	result := &message.Error{Kind: "other", Message: err.Error()}
	for _, kind := range kinds {
		if errors.Is(err, kind.err) {
			result.Kind = kind.name
			break
		}
	}
	if detail, ok := errors.AsType[*lockbroker.Error](err); ok {
		result.Reason, result.Holders = detail.Reason.String(), toContenders(detail.Holders)
	}
	return result
}

func toLock(state *lockbroker.LockState) message.Lock {
	lock := message.Lock{
		Name: state.GetName(), Permits: int(state.GetPermits()),
		Holders: toContenders(state.GetHolders()), Waiters: toContenders(state.GetWaiters()),
	}
	if state.GetKind() != pb.Kind_KIND_UNSPECIFIED {
		lock.Kind = strings.ToLower(strings.TrimPrefix(state.GetKind().String(), "KIND_"))
	}
	return lock
}

func toContender(c *lockbroker.Contender) message.Contender {
	return message.Contender{
		Owner: c.GetOwner(), Token: message.Token(c.GetFencingToken()), Value: c.GetValue(),
		Shared: c.GetMode() == pb.Mode_MODE_SHARED, Unfair: c.GetPolicy() == pb.Policy_POLICY_UNFAIR,
	}
}

func toContenders(contenders []*lockbroker.Contender) (result []message.Contender) {
	for _, c := range contenders {
		result = append(result, toContender(c))
	}
	return result
}

func toTokens(tokens []int64) (result []message.Token) {
	for _, token := range tokens {
		result = append(result, message.Token(token))
	}
	return result
}
