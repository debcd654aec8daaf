package httpapi

import (
	"context"
	"slices"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// inProcess is a gRPC connection with no transport. The gateway's own way to call a service
// directly would skip the interceptors.
type inProcess struct {
	grpc.ClientConnInterface // no stream has a route

	service     pb.LockServiceServer
	handlers    map[string]grpc.MethodHandler
	interceptor grpc.UnaryServerInterceptor
}

func newInProcess(service pb.LockServiceServer, interceptors []grpc.UnaryServerInterceptor) *inProcess {
	c := &inProcess{service: service, handlers: map[string]grpc.MethodHandler{}}
	for _, method := range pb.LockService_ServiceDesc.Methods {
		c.handlers["/"+pb.LockService_ServiceDesc.ServiceName+"/"+method.MethodName] = method.Handler
	}
	c.interceptor = func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
		for _, intercept := range slices.Backward(interceptors) {
			next := handler
			handler = func(ctx context.Context, request any) (any, error) { return intercept(ctx, request, info, next) }
		}
		return handler(ctx, request)
	}
	return c
}

//nolint:forcetypeassert // generated code passes only messages
func (c *inProcess) Invoke(ctx context.Context, method string, request, response any, _ ...grpc.CallOption) error {
	headers, _ := metadata.FromOutgoingContext(ctx)
	ctx = grpc.NewContextWithServerTransportStream(metadata.NewIncomingContext(ctx, headers), &call{method: method})
	answer, err := c.handlers[method](c.service, ctx, func(m any) error {
		proto.Merge(m.(proto.Message), request.(proto.Message))
		return nil
	}, c.interceptor)
	if err == nil {
		proto.Merge(response.(proto.Message), answer.(proto.Message))
	}
	return err
}

// call is what grpc.Method and grpc.SetTrailer look for in a context.
type call struct {
	runtime.ServerTransportStream
	method string
}

func (c *call) Method() string { return c.method }
