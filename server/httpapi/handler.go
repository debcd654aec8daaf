// Package httpapi is the unary calls as JSON over HTTP. routes.yaml gives their paths, from which
// grpc-gateway generates the package in internal.
package httpapi

import (
	"bytes"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/access"
	gateway "github.com/lockbroker/lockbroker/server/httpapi/internal/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/wire"
)

// writeTimeout counts from the answer, since a call may wait for any length of time.
const writeTimeout = 30 * time.Second

// Config sets a handler up.
type Config struct {
	Service pb.LockServiceServer
	// Interceptors stand around each call, outermost first, as they would in a gRPC server.
	Interceptors []grpc.UnaryServerInterceptor
	MaxBodyBytes int
	// LocalHostsOnly stops DNS rebinding on a listener that has nothing else to stop it.
	LocalHostsOnly bool
}

type handler struct {
	Config
	routes *runtime.ServeMux
}

// New returns a handler that calls the service in this process.
func New(config Config) http.Handler {
	routes := runtime.NewServeMux(
		runtime.WithMarshalerOption(runtime.MIMEWildcard, &codec{}),
		runtime.WithIncomingHeaderMatcher(func(name string) (string, bool) { return name, name == "Traceparent" || name == "Tracestate" }),
		runtime.WithDisablePathLengthFallback(),
		runtime.WithErrorHandler(callFailed),
		runtime.WithRoutingErrorHandler(noRoute),
		runtime.WithForwardResponseOption(func(_ context.Context, w http.ResponseWriter, _ proto.Message) error {
			beginAnswer(w)
			return nil
		}),
	)
	client := pb.NewLockServiceClient(newInProcess(config.Service, config.Interceptors))
	_ = gateway.RegisterLockServiceHandlerClient(context.Background(), routes, client) // it cannot fail
	return &handler{Config: config, routes: routes}
}

func beginAnswer(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout)) // it fails only if the client has gone
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if status, refusal := h.objection(r); refusal != nil {
		fail(w, status, refusal)
		return
	}
	// Only once the body has been read to its end does net/http notice a client that hangs up.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, int64(h.MaxBodyBytes)))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		fail(w, http.StatusRequestEntityTooLarge,
			wire.Errorf(pb.Reason_REASON_LIMIT_EXCEEDED, "the body is over %d bytes (--max-message-bytes)", h.MaxBodyBytes))
	} else if err != nil {
		fail(w, http.StatusBadRequest, invalid("the body did not arrive whole: %v", err))
	} else {
		r.Body = io.NopCloser(bytes.NewReader(body))
		h.routes.ServeHTTP(w, r)
	}
}

// objection keeps web pages out, which may send requests to any address that their browser can reach.
// Every call is a POST, and a browser names the page's origin in each of those.
func (h *handler) objection(r *http.Request) (status int, refusal *wire.Error) {
	switch {
	case len(r.Header["Origin"]) > 0:
		return http.StatusForbidden, wire.Errorf(pb.Reason_REASON_DENIED, "web pages may not call the broker, and this request has an Origin header")
	case h.LocalHostsOnly && !access.CannotBeRebound(r.Host):
		return http.StatusForbidden, wire.Errorf(pb.Reason_REASON_DENIED, "without authentication, the Host must be localhost or an IP address")
	case !mayBeJSON(r.Header.Get("Content-Type")):
		return http.StatusUnsupportedMediaType, invalid("this port takes JSON: send the header Content-Type: application/json")
	case r.URL.RawQuery != "" && r.Method == http.MethodPost:
		return http.StatusBadRequest, invalid("the URL takes no parameters: put every field in the JSON body")
	default:
		return 0, nil
	}
}

// mayBeJSON allows what curl -d sends. A page's form of that type cannot hold JSON, as one of
// text/plain can.
func mayBeJSON(contentType string) bool {
	mediaType, _, _ := mime.ParseMediaType(contentType)
	return contentType == "" || mediaType == "application/json" || mediaType == "application/x-www-form-urlencoded"
}
