package lockbroker

import (
	"context"
	"errors"
	"iter"
	"math/rand/v2"

	"google.golang.org/grpc"

	"github.com/lockbroker/lockbroker/clientsdk/go/protocol"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// Watch yields a name's state now and whenever it changes, skipping states that pass quickly.
//
// It is ErrUnavailable if no broker answers at first. After that it reconnects for as long as ctx
// lasts, and then yields the state again. An error, ctx's included, is the last thing yielded.
func (c *Client) Watch(ctx context.Context, name string) iter.Seq2[*LockState, error] {
	return follow(ctx, c, name, pb.LockServiceClient.Watch, &pb.WatchRequest{Name: name}, (*pb.WatchResponse).GetLock)
}

// FollowLeader yields an election's leader now and whenever it changes: nil while there is none.
// It reconnects and ends as Watch does.
func (c *Client) FollowLeader(ctx context.Context, name string) iter.Seq2[*Contender, error] {
	request := &pb.FollowLeaderRequest{Name: name}
	return follow(ctx, c, name, pb.LockServiceClient.FollowLeader, request, (*pb.FollowLeaderResponse).GetLeader)
}

func follow[Request, Response, Item any](
	ctx context.Context, c *Client, name string,
	method func(pb.LockServiceClient, context.Context, *Request, ...grpc.CallOption) (grpc.ServerStreamingClient[Response], error),
	request *Request, item func(*Response) *Item,
) iter.Seq2[*Item, error] {
	return func(yield func(*Item, error) bool) {
		if err := checkText("name", name, maxName); err != nil {
			yield(nil, err)
			return
		}
		reached, failedRounds := false, 0
		read := func(ctx context.Context, conn *grpc.ClientConn, answered func()) (bool, error) {
			stream, err := method(pb.NewLockServiceClient(conn), ctx, request)
			for err == nil {
				var response *Response
				if response, err = stream.Recv(); err == nil {
					answered()
					reached, failedRounds = true, 0
					if !yield(item(response), nil) {
						break
					}
				}
			}
			return false, err
		}
		err := c.errand(name).ask(ctx, read)
		for reached && (errors.Is(err, ErrUnavailable) || retryDelay(err) > 0) {
			random := rand.Float64()
			pause := max(protocol.Backoff(failedRounds, random), protocol.Jittered(retryDelay(err), random))
			failedRounds++
			if err = c.sleep(ctx, pause); err == nil {
				err = c.errand(name).round(ctx, read)
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}
