package admin

import (
	"embed"
	"encoding/json"
	"errors"
	"net/http"

	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/wire"
)

//go:embed page
var page embed.FS

// pageFile serves a file of the status page. Everything that users have written reaches the page as
// JSON, and the policy lets no script turn text into markup.
func pageFile(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", strictPolicy+"; script-src 'self'; style-src 'self'; connect-src 'self'; "+
			"img-src data:; require-trusted-types-for 'script'; trusted-types 'none'")
		http.ServeFileFS(w, r, page, "page/"+name)
	}
}

// statusAPI answers the page through the broker's own queries, and so under the same rules.
type statusAPI struct {
	broker  Broker
	version string
	// turn lets one query run at a time, so that a crowd of open pages cannot crowd out locks.
	turn chan struct{}
}

func (a statusAPI) overview(r *http.Request) (any, error) {
	locks, partial, err := a.broker.Overview(r.Context(), r.URL.Query().Get("prefix"))
	states := make([]lockJSON, len(locks))
	for i, lock := range locks {
		states[i] = lockJSON{lock}
	}
	return map[string]any{"version": a.version, "locks": states, "partial": partial}, err
}

func (a statusAPI) lock(r *http.Request) (any, error) {
	response, err := a.broker.Inspect(r.Context(), &pb.InspectRequest{Name: r.URL.Query().Get("name")})
	return lockJSON{response.GetLock()}, err
}

// lockJSON has tokens as strings, since they are too large for JavaScript's numbers.
type lockJSON struct{ state *pb.LockState }

func (l lockJSON) MarshalJSON() ([]byte, error) {
	return protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(l.state)
}

func (a statusAPI) answer(query func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case a.turn <- struct{}{}:
		case <-r.Context().Done():
			return
		}
		result, err := query(r)
		<-a.turn
		if err != nil {
			http.Error(w, err.Error(), httpStatusOf(err))
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // it fails only if the client has gone
	}
}

func httpStatusOf(err error) int {
	switch failure, known := errors.AsType[*wire.Error](err); {
	case known && failure.Reason == pb.Reason_REASON_DENIED:
		return http.StatusForbidden
	case known && failure.Reason == pb.Reason_REASON_INVALID_REQUEST:
		return http.StatusBadRequest
	default:
		return http.StatusServiceUnavailable
	}
}
