package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

func dialStubs(sc *scope, d *deployment) ([]pb.LockServiceClient, error) {
	return dialAll(d.addrs, func(addr string) (pb.LockServiceClient, error) {
		conn, err := grpc.NewClient(addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
		if err == nil {
			sc.onClose(func() { _ = conn.Close() })
		}
		return pb.NewLockServiceClient(conn), err
	})
}

// connectBare is the generated stub with no SDK: an Acquire stream for each lock, with no ttl.
func connectBare(sc *scope, d *deployment) (clientMaker, error) {
	stubs, err := dialStubs(sc, d)
	return func(s seat) (acquireFunc, error) {
		return func(ctx context.Context, names []string) (int64, func() error, error) {
			stream, err := stubs[s.Connection].Acquire(ctx)
			if err == nil {
				err = stream.Send(&pb.AcquireRequest{Name: names[0]})
			}
			var response *pb.AcquireResponse
			for err == nil && response.GetGranted() == nil {
				response, err = stream.Recv()
			}
			return response.GetGranted().GetFencingToken(), func() error { return releaseBare(stream) }, err
		}, nil
	}, err
}

// releaseBare reads to the stream's end, without which gRPC would keep it.
func releaseBare(stream pb.LockService_AcquireClient) error {
	if err := stream.Send(&pb.AcquireRequest{Release: true}); err != nil {
		return err
	}
	if response, err := stream.Recv(); response.GetReleased() == nil {
		return errors.Join(err, fmt.Errorf("a release was answered with %v", response))
	}
	if _, err := stream.Recv(); !errors.Is(err, io.EOF) {
		return errors.Join(err, errors.New("the stream did not end well after a release"))
	}
	return nil
}
