package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3lock/v3lockpb"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// calls is how clients with no library reach a lock: one call to take it, and one to release it.
type calls int

const (
	overGRPC calls = iota + 1
	overHTTP
)

// connectLeaseCalls sends a lease id, so that its calls are as safe to repeat as etcd's.
func connectLeaseCalls(sc *scope, w workload, d *deployment) (clientMaker, error) {
	if w.calls == overHTTP {
		post := jsonPoster(sc, w)
		return func(s seat) (acquireFunc, error) {
			url := "http://" + d.addrs[s.Connection] + "/v1/leases"
			return func(ctx context.Context, names []string) (int64, func() error, error) {
				var grant struct {
					Lease string
					Token int64 `json:"fencing_token,string"`
				}
				err := post(ctx, url, fields{"name": names[0], "ttl": "60s", "lease_id": rand.Text(), "first_attempt": true}, &grant)
				return grant.Token, func() error { return post(ctx, url+":release", fields{"lease": grant.Lease}, &struct{}{}) }, err
			}, nil
		}, nil
	}
	stubs, err := dialStubs(sc, d)
	return func(s seat) (acquireFunc, error) {
		stub := stubs[s.Connection]
		return func(ctx context.Context, names []string) (int64, func() error, error) {
			grant, err := stub.AcquireLease(ctx, &pb.AcquireLeaseRequest{Name: names[0], Ttl: durationpb.New(time.Minute), LeaseId: rand.Text(), FirstAttempt: true})
			return grant.GetFencingToken(), func() error {
				_, err := stub.ReleaseLease(ctx, &pb.ReleaseLeaseRequest{Lease: grant.GetLease()})
				return err
			}, err
		}, nil
	}, err
}

// etcdLockService gives each client one lease for the whole run, which spares etcd a third call in each cycle.
func etcdLockService(sc *scope, w workload, d *deployment, conns []*clientv3.Client) clientMaker {
	newSession, post := etcdSessions(sc), jsonPoster(sc, w)
	return func(s seat) (acquireFunc, error) {
		session, err := newSession(conns[s.Connection])
		if err != nil {
			return nil, err
		}
		if url := d.addrs[s.Connection] + "/v3/lock/"; w.calls == overHTTP {
			return func(ctx context.Context, names []string) (int64, func() error, error) {
				var grant struct{ Key string }
				err := post(ctx, url+"lock", fields{"name": []byte("/locks/" + names[0]), "lease": session.Lease()}, &grant)
				return 0, func() error { return post(ctx, url+"unlock", fields{"key": grant.Key}, &struct{}{}) }, err
			}, nil
		}
		stub := v3lockpb.NewLockClient(conns[s.Connection].ActiveConnection())
		return func(ctx context.Context, names []string) (int64, func() error, error) {
			grant, err := stub.Lock(ctx, &v3lockpb.LockRequest{Name: []byte("/locks/" + names[0]), Lease: int64(session.Lease())})
			return 0, func() error {
				_, err := stub.Unlock(ctx, &v3lockpb.UnlockRequest{Key: grant.GetKey()})
				return err
			}, err
		}, nil
	}
}

type fields map[string]any

// jsonPoster keeps an HTTP/1.1 connection open for each client.
func jsonPoster(sc *scope, w workload) func(ctx context.Context, url string, body fields, answer any) error {
	transport := &http.Transport{MaxIdleConnsPerHost: w.clients}
	sc.onClose(transport.CloseIdleConnections)
	return func(ctx context.Context, url string, body fields, answer any) error {
		text, _ := json.Marshal(body) // it has only strings and numbers
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(text))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/json")
		response, err := transport.RoundTrip(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if text, err = io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s: %s", url, response.Status, text)
		}
		return cmp.Or(err, json.Unmarshal(text, answer))
	}
}
