package gosdk

import (
	"context"
	"testing"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

// The conformance scenarios have the rest.
func TestLeaderThatPanicsStopsAndReleases(t *testing.T) {
	f := startFake(t)
	client, terms, causes := f.client(), make(chan context.Context, 1), make(chan error, 1)
	result := async(func() (panicked any) {
		defer func() { panicked = recover() }()
		return client.Lead(t.Context(), "x", "me",
			func(term context.Context, _ *lockbroker.Lease) error { terms <- term; panic("oops") },
			func(cause error) { causes <- cause })
	})
	c, request := f.acceptAcquire()
	c.grant(request)
	c.confirmRelease()
	wantEqual[any](t, await(t, result), "oops")
	wantEqual(t, await(t, causes), context.Cause(await(t, terms)))
}
