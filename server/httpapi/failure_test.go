package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/wire"
)

type overloaded struct {
	pb.UnimplementedLockServiceServer
}

func (overloaded) List(context.Context, *pb.ListRequest) (*pb.ListResponse, error) {
	return nil, &wire.Error{Reason: pb.Reason_REASON_LIMIT_EXCEEDED, Message: "later", RetryAfter: 1200 * time.Millisecond}
}

func TestARetryDelayIsRoundedUpInItsHeader(t *testing.T) {
	w := httptest.NewRecorder()
	New(Config{Service: overloaded{}}).ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/v1/locks:list", nil))
	got := fmt.Sprint(w.Code, w.Header()["Retry-After"], w.Body)
	if want := `429 [2] {"reason":"REASON_LIMIT_EXCEEDED","message":"later","retry_after":"1.200s"}` + "\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
