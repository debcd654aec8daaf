package httpapi

import (
	"context"
	"errors"
	"math"
	"net/http"
	"strconv"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/wire"
)

func invalid(format string, args ...any) *wire.Error {
	return wire.Errorf(pb.Reason_REASON_INVALID_REQUEST, format, args...)
}

// fail writes the one shape that every error has.
func fail(w http.ResponseWriter, httpStatus int, failure *wire.Error) {
	beginAnswer(w)
	w.Header().Set("Content-Type", "application/json")
	if failure.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(failure.RetryAfter.Seconds()))))
	}
	if httpStatus == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.WriteHeader(httpStatus)
	body, _ := encode(failure.Failure()) // only text that is not UTF-8 fails, and the status then stands alone
	_, _ = w.Write(body)
}

func callFailed(_ context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, _ *http.Request, err error) {
	grpcStatus := status.Convert(err)
	failure, fromBroker := errors.AsType[*wire.Error](err)
	if !fromBroker { // the body could not be decoded, or the caller has gone
		failure = &wire.Error{Message: grpcStatus.Message()}
		if grpcStatus.Code() == codes.InvalidArgument {
			failure.Reason = pb.Reason_REASON_INVALID_REQUEST
		}
	}
	switch failure.Reason {
	case pb.Reason_REASON_LEASE_EXPIRED, pb.Reason_REASON_REVOKED, pb.Reason_REASON_ZNODE_DELETED:
		fail(w, http.StatusGone, failure) // the usual 400 would not tell a loss from a mistake
	default:
		fail(w, runtime.HTTPStatusFromCode(grpcStatus.Code()), failure)
	}
}

func noRoute(_ context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, _ *http.Request, httpStatus int) {
	if httpStatus == http.StatusMethodNotAllowed {
		w.Header().Set("Allow", http.MethodPost)
	}
	fail(w, httpStatus, invalid("every call is a POST with a JSON body, to /v1/leases, /v1/leases:renew, /v1/leases:release, "+
		"/v1/locks:inspect, /v1/locks:list, /v1/locks:check or /v1/locks:revoke"))
}
