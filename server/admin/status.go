package admin

import (
	"embed"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/access"
	"github.com/lockbroker/lockbroker/server/survey"
	"github.com/lockbroker/lockbroker/server/wire"
)

//go:embed page
var page embed.FS

const (
	apiPath = "/api/"
	// maxSearchBytes has room for any name with all of it escaped.
	maxSearchBytes = 4096
)

func statusRoutes(locks *survey.Survey, version string) map[string]http.HandlerFunc {
	api := statusAPI{locks, version}
	routes := map[string]http.HandlerFunc{
		"/{$}": pageFile("index.html"), apiPath + "overview": asJSON(api.overview), apiPath + "lock": asJSON(api.lock),
	}
	files, _ := page.ReadDir("page") // it is embedded
	for _, file := range files {
		routes["/"+file.Name()] = pageFile(file.Name())
	}
	return routes
}

// pageFile serves a file of the status page. Everything that users have written reaches the page as
// JSON, and the policy lets no script turn text into markup.
func pageFile(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", strictPolicy+"; script-src 'self'; style-src 'self'; connect-src 'self'; "+
			"img-src data:; require-trusted-types-for 'script'; trusted-types 'none'")
		http.ServeFileFS(w, r, page, "page/"+name)
	}
}

// statusAPI answers the page. Its formats are the page's alone.
type statusAPI struct {
	locks   *survey.Survey
	version string
}

func (a statusAPI) overview(r *http.Request, caller *access.Caller) (any, error) {
	given := r.URL.Query()
	if len(given.Get("search")) > maxSearchBytes {
		return nil, wire.Errorf(pb.Reason_REASON_INVALID_REQUEST, "the search is longer than %d bytes", maxSearchBytes)
	}
	number, _ := strconv.Atoi(given.Get("page")) // anything else is the first
	filter := survey.Filter{
		Search: given.Get("search"), OnlyAwaited: given.Get("awaited") != "", Order: survey.Order(given.Get("sort")), Sight: caller.Sight(),
	}
	v, err := a.locks.View(r.Context(), survey.Query{Filter: filter, Page: number, MayRead: caller.MayRead})
	problem := ""
	if v.Problem != nil {
		problem = v.Problem.Error()
	}
	return map[string]any{
		"version": a.version, "problem": problem, "progress": v.Progress, "tooMany": v.TooMany, "refused": v.Refused,
		"complete": !v.AsOf.IsZero(), "age": secondsSince(v.AsOf), "namesAge": secondsSince(v.NamesAsOf),
		"names": v.Names, "holders": v.Holders, "waiters": v.Waiters,
		"matches": v.Matches, "page": v.Page, "pages": v.Pages, "pageSize": survey.PageSize,
		"locks": encode(v.Locks, caller), "contended": encode(v.Contended, caller), "longest": encode(v.Longest, caller),
	}, err
}

func (a statusAPI) lock(r *http.Request, caller *access.Caller) (any, error) {
	name := r.URL.Query().Get("name")
	if !caller.MayRead(name) {
		return nil, wire.Errorf(pb.Reason_REASON_DENIED, "no rule lets %q read this name", caller.Identity())
	}
	chain, err := a.locks.Chain(r.Context(), name, caller.MayRead)
	return encode(chain, caller), err
}

func secondsSince(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return time.Since(t).Seconds()
}

// reading has the API's LockState in protobuf's JSON form, in which tokens are strings. They are too
// large for JavaScript's numbers.
type reading struct {
	Lock json.RawMessage `json:"lock"`
	Age  float64         `json:"age"`
}

func encode(locks []*survey.Lock, caller *access.Caller) []reading {
	readings := make([]reading, len(locks))
	for i, lock := range locks {
		state := wire.LockStateWithWaits(&lock.State, caller.MayRead)
		readings[i].Lock, _ = protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(state) // its text is valid UTF-8
		readings[i].Age = secondsSince(lock.ReadAt)
	}
	return readings
}

func asJSON(query func(*http.Request, *access.Caller) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := query(r, access.CallerOf(r.Context()))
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
