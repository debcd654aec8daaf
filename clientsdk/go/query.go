package lockbroker

import (
	"context"
	"iter"

	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

type (
	// LockState is who holds and who awaits a name.
	LockState = pb.LockState
	// Contender is a holder or a waiter.
	Contender = pb.Contender
)

// Inspect shows who holds and who awaits a name. It may lag by a moment: decide nothing by it.
func (c *Client) Inspect(ctx context.Context, name string) (*LockState, error) {
	if err := checkText("name", name, maxName); err != nil {
		return nil, err
	}
	response, err := call(ctx, c, name, pb.LockServiceClient.Inspect, &pb.InspectRequest{Name: name})
	return response.GetLock(), err
}

// List yields the held or awaited names that start with prefix, fetching pages as it goes. An
// error is the last thing that it yields.
func (c *Client) List(ctx context.Context, prefix string) iter.Seq2[*LockState, error] {
	return func(yield func(*LockState, error) bool) {
		if err := checkText("prefix", prefix, maxName); err != nil {
			yield(nil, err)
			return
		}
		for token := ""; ; {
			page, err := call(ctx, c, "", pb.LockServiceClient.List, &pb.ListRequest{Prefix: prefix, PageToken: token})
			if err != nil {
				yield(nil, err)
				return
			}
			for _, lock := range page.GetLocks() {
				if !yield(lock, nil) {
					return
				}
			}
			if token = page.GetNextPageToken(); token == "" {
				return
			}
		}
	}
}

// Check says whether a token belonged to a holder of name at some moment during the call.
func (c *Client) Check(ctx context.Context, name string, token int64) (bool, error) {
	if err := checkText("name", name, maxName); err != nil {
		return false, err
	}
	response, err := call(ctx, c, name, pb.LockServiceClient.Check, &pb.CheckRequest{Name: name, FencingToken: token})
	return response.GetCurrent(), err
}

// Revoke takes a lock from the holder with this token, or from every holder if it is 0, and
// returns their tokens. The lock moves on when they acknowledge or their leases run out. With 0, a
// request that may have arrived is not repeated, as that could hit the next holder.
func (c *Client) Revoke(ctx context.Context, name string, token int64) ([]int64, error) {
	if err := checkText("name", name, maxName); err != nil {
		return nil, err
	}
	var response *pb.RevokeResponse
	err := c.errand(name).ask(ctx, func(ctx context.Context, conn *grpc.ClientConn, _ func()) (final bool, err error) {
		var receiver peer.Peer
		request := &pb.RevokeRequest{Name: name, FencingToken: token}
		response, err = pb.NewLockServiceClient(conn).Revoke(ctx, request, grpc.Peer(&receiver))
		return token == 0 && receiver.Addr != nil, err
	})
	return response.GetFencingTokens(), err
}
