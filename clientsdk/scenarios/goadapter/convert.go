package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/clientsdk/scenarios/message"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

func toError(err error) *message.Error {
	if err == nil {
		return nil
	}
	word := lockbroker.KindOf(err)
	result := &message.Error{Kind: cmp.Or(word, "other"), Word: word, Message: err.Error()}
	if errors.Is(err, context.Canceled) {
		result.Kind = "cancelled"
	}
	if detail, ok := errors.AsType[*lockbroker.Error](err); ok {
		result.Reason, result.Holders = detail.Reason.String(), toContenders(detail.Holders)
		if errors.Is(err, lockbroker.ErrDeadlock) {
			for _, step := range detail.Cycle {
				result.Cycle = append(result.Cycle, message.Step{Name: step.GetName(), BlockedBy: step.GetBlockedBy()})
			}
		}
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
	var waitsFor []string
	for _, wait := range c.GetWaitsFor() {
		waitsFor = append(waitsFor, wait.GetName())
	}
	return message.Contender{
		Owner: c.GetOwner(), Token: message.Token(c.GetFencingToken()), Value: c.GetValue(),
		Shared: c.GetMode() == pb.Mode_MODE_SHARED, Unfair: c.GetPolicy() == pb.Policy_POLICY_UNFAIR,
		ExpiresInMS: int(c.GetExpiresIn().AsDuration().Milliseconds()), Released: c.GetReleased(),
		WaitedMS: int(c.GetWaited().AsDuration().Milliseconds()), WaitsFor: waitsFor,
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
