package security

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/wire"
	"github.com/lockbroker/lockbroker/test/harness"
)

// attempt makes any kind of call, and returns the status of its first answer.
func attempt(ctx context.Context, conn *grpc.ClientConn, method string, m proto.Message) codes.Code {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
	if err != nil {
		return status.Code(err)
	}
	_, _ = stream.SendMsg(m), stream.CloseSend() // a refusal shows in the answer
	if method != pb.LockService_Multiplex_FullMethodName {
		return status.Code(stream.RecvMsg(&emptypb.Empty{}))
	}
	var batch pb.MultiplexResponse
	if err := stream.RecvMsg(&batch); err != nil || batch.GetResponses()[0].GetFailure() == nil {
		return status.Code(err)
	}
	return status.Code(&wire.Error{Reason: batch.GetResponses()[0].GetFailure().GetReason()})
}

func TestEveryCallRefusesBadCredentials(t *testing.T) {
	t.Parallel()
	s := startSecured(t)
	calls := map[string]proto.Message{
		pb.LockService_Acquire_FullMethodName: &pb.AcquireRequest{Names: []string{"billing/x", "payroll/x"}},
		pb.LockService_Multiplex_FullMethodName: &pb.MultiplexRequest{Requests: []*pb.ChannelRequest{
			{Channel: 1, Message: &pb.AcquireRequest{Name: "payroll/m", Mode: pb.Mode_MODE_SHARED}},
		}},
		pb.LockService_Inspect_FullMethodName:      &pb.InspectRequest{Name: "payroll/y"},
		pb.LockService_List_FullMethodName:         &pb.ListRequest{Prefix: "payroll/"},
		pb.LockService_Watch_FullMethodName:        &pb.WatchRequest{Name: "payroll/y"},
		pb.LockService_FollowLeader_FullMethodName: &pb.FollowLeaderRequest{Name: "payroll/y"},
		pb.LockService_Check_FullMethodName:        &pb.CheckRequest{Name: "payroll/y", FencingToken: 1},
		pb.LockService_Revoke_FullMethodName:       &pb.RevokeRequest{Name: "billing/y"},
	}
	calls[pb.LockService_AcquireLease_FullMethodName] = &pb.AcquireLeaseRequest{Name: "payroll/l", Ttl: durationpb.New(time.Second), Mode: pb.Mode_MODE_SHARED}
	// These need no right but their handle, which is good only for its own identity.
	byHandle := []string{pb.LockService_RenewLease_FullMethodName, pb.LockService_ReleaseLease_FullMethodName}
	if known := len(pb.LockService_ServiceDesc.Methods) + len(pb.LockService_ServiceDesc.Streams); len(calls)+len(byHandle) != known {
		t.Fatalf("the table has %d calls of %d", len(calls), known)
	}
	nameless := map[string]proto.Message{
		reflectionpb.ServerReflection_ServerReflectionInfo_FullMethodName: &reflectionpb.ServerReflectionRequest{
			MessageRequest: &reflectionpb.ServerReflectionRequest_ListServices{},
		},
		healthpb.Health_Watch_FullMethodName: &healthpb.HealthCheckRequest{},
		healthpb.Health_List_FullMethodName:  &healthpb.HealthListRequest{},
	}
	ctx, conn := s.dial(t, blindToken, nil)
	theirs, err := pb.NewLockServiceClient(conn).AcquireLease(ctx, &pb.AcquireLeaseRequest{Name: "billing/l", Ttl: durationpb.New(time.Hour)})
	must(t, err)
	issued := func(c harness.Certificate) *tls.Certificate { return &c.TLS }
	for _, caller := range []struct {
		what, token string
		certificate *tls.Certificate
		want        codes.Code
	}{
		{"nothing", "", nil, codes.Unauthenticated},
		{"a wrong token", "not-a-known-token-0123456789", nil, codes.Unauthenticated},
		{"a wrong token and a good certificate", "not-a-known-token-0123456789", issued(s.authority.Issue("ops")), codes.Unauthenticated},
		{"an expired token", expiredToken, nil, codes.Unauthenticated},
		{"a token with too few rights", billingToken, nil, codes.PermissionDenied},
		{"a stranger's certificate", "", issued(harness.NewAuthority(t).Issue("ops")), codes.Unavailable},
		{"an expired certificate", "", issued(s.authority.IssueUntil("ops", time.Now().Add(-time.Minute))), codes.Unavailable},
		{"a certificate with too few rights", "", issued(s.authority.Issue("billing")), codes.PermissionDenied},
		{"a certificate that no rule names", "", issued(s.authority.Issue("someone")), codes.PermissionDenied},
		{"a good token", opsToken, nil, codes.OK},
		{"a good certificate", "", issued(s.authority.Issue("ops")), codes.OK},
	} {
		ctx, conn := s.dial(t, caller.token, caller.certificate)
		for method, m := range calls {
			if got := attempt(ctx, conn, method, m); got != caller.want {
				t.Errorf("%s with %s: %v, want %v", method, caller.what, got, caller.want)
			}
		}
		for _, method := range byHandle {
			want := caller.want
			if want == codes.OK || want == codes.PermissionDenied || caller.token == expiredToken {
				want = codes.InvalidArgument
			}
			if got := attempt(ctx, conn, method, &pb.RenewLeaseRequest{Lease: theirs.GetLease()}); got != want {
				t.Errorf("%s with %s: %v, want %v", method, caller.what, got, want)
			}
		}
		for method, m := range nameless {
			if got := attempt(ctx, conn, method, m); got != caller.want && caller.want != codes.PermissionDenied {
				t.Errorf("%s with %s: %v, want %v", method, caller.what, got, caller.want)
			}
		}
	}
	if harness.Serving(s.Addr()) {
		t.Error("the TLS listener answers plain text")
	}
	if log := s.Logs(); strings.Contains(log, "0123456789") || strings.Contains(log, "PRIVATE KEY") {
		t.Errorf("a secret is in the log or the arguments:\n%s", log)
	}
}

func TestCallersSeeOnlyWhatTheyMayRead(t *testing.T) {
	t.Parallel()
	s, ctx := startSecured(t), t.Context()
	ops, billing, blind := s.as(t, opsToken), s.as(t, billingToken), s.as(t, blindToken)
	for _, name := range []string{"billing/1", "billing", "payroll/1"} {
		_, err := ops.Acquire(ctx, name, lockbroker.WithOwner("the operator"))
		must(t, err)
	}
	var listed []string
	for lock, err := range billing.List(ctx, "") {
		must(t, err)
		listed = append(listed, lock.GetName())
	}
	if !slices.Equal(listed, []string{"billing/1"}) {
		t.Errorf("billing sees %v", listed)
	}
	for client, mayRead := range map[*lockbroker.Client]bool{billing: true, blind: false} {
		_, err := client.TryAcquire(ctx, "billing/1")
		if busy, _ := errors.AsType[*lockbroker.Error](err); !errors.Is(err, lockbroker.ErrBusy) || (len(busy.Holders) > 0) != mayRead {
			t.Errorf("a try by one who may read (%v): %v", mayRead, err)
		}
	}
}

func TestOnlyItsOwnIdentityResumesALease(t *testing.T) {
	t.Parallel()
	s := startSecured(t)
	ask := func(token string, resume *pb.Resume) *pb.AcquireResponse {
		ctx, conn := s.dial(t, token, nil)
		stream, err := pb.NewLockServiceClient(conn).Acquire(ctx)
		must(t, err)
		must(t, stream.Send(&pb.AcquireRequest{
			Name: "billing/1", Ttl: durationpb.New(time.Minute), LeaseId: []byte("0123456789abcdef"), Resume: resume,
		}))
		answer, err := stream.Recv()
		must(t, err)
		return answer
	}
	ticket := ask(billingToken, nil).GetGranted().GetTicket()
	resume := &pb.Resume{Attempt: 1, Ticket: ticket, Remaining: durationpb.New(time.Second)}
	if answer := ask(opsToken, resume); answer.GetLost() == nil {
		t.Errorf("another identity with the ticket got %v", answer)
	}
	if answer := ask(opsToken, &pb.Resume{Attempt: 1}); answer.GetQueued() == nil {
		t.Errorf("another identity with the lease id got %v", answer)
	}
	if answer := ask(billingToken, resume); answer.GetGranted() == nil {
		t.Errorf("its own identity got %v", answer)
	}
}

func TestUnixSocketIsPrivateAndNeedsATokenToo(t *testing.T) {
	t.Parallel()
	socket := filepath.Join(t.TempDir(), "s")
	s := startSecured(t, "--listen", harness.FreeAddr(), "--listen", "unix://"+socket)
	info, err := os.Stat(socket)
	must(t, err)
	if info.Mode().Perm() != 0o660 {
		t.Errorf("the socket's mode is %v", info.Mode())
	}
	if _, err := s.sdk(t, lockbroker.Options{Address: "unix://" + socket}).Acquire(t.Context(), "x"); !errors.Is(err, lockbroker.ErrDenied) {
		t.Errorf("without a token: %v", err)
	}
	_, err = s.sdk(t, lockbroker.Options{Address: "unix://" + socket, TokenFile: harness.TempFile(t, opsToken)}).Acquire(t.Context(), "x")
	must(t, err)
}

func TestCommandLineAuthenticates(t *testing.T) {
	t.Parallel()
	s := startSecured(t)
	billing := s.authority.Issue("billing")
	for credentials, want := range map[string]int{
		"--token-file " + harness.TempFile(t, billingToken+"\n") + " billing/1":                  0,
		"--token-file " + harness.TempFile(t, billingToken) + " payroll/1":                       77,
		fmt.Sprintf("--cert-file %s --key-file %s billing/1", billing.CertFile, billing.KeyFile): 0,
		"billing/1": 77,
	} {
		args := fmt.Sprintf("run --addr %s --ca-file %s %s -- true", s.Addr(), s.authority.CertFile, credentials)
		p := harness.StartProcess(t, harness.Command{Path: harness.Binary(t), Args: strings.Fields(args)})
		if code, err := p.Wait(); err != nil || code != want {
			t.Errorf("%s: exit %d, %v, want %d", args, code, err, want)
		}
	}
}

func TestMistakesStopTheStart(t *testing.T) {
	t.Parallel()
	c := harness.NewAuthority(t).Issue("broker")
	withTLS, tokens := fmt.Sprintf("--tls-cert %s --tls-key %s ", c.CertFile, c.KeyFile), "--tokens "+harness.TempFile(t, tokensText)+" "
	for flags, want := range map[string]string{
		"--listen :0 " + withTLS:                    "--insecure",
		"--listen :0 " + tokens:                     "--insecure",
		"--tls-cert " + c.CertFile:                  "go together",
		"--client-ca " + c.CertFile:                 "needs --tls-cert",
		"--rules " + harness.TempFile(t, rulesText): "needs --tokens",
		tokens + "--rules " + harness.TempFile(t, rulesText+"- {identity: x, allow: [write], prefix: a}"): `rule 4, line 5: allow: "write"`,
		"--tokens " + harness.TempFile(t, "# tokens\n"+opsToken+" ops\n"):                                 "line 2: a token must be",
		"--zookeeper-digest-file user:password-0123456789":                                                "no such file",
		"--zookeeper-digest-file " + harness.TempFile(t, opsToken):                                        "USER:PASSWORD",
	} {
		args := strings.Fields("serve --zookeeper " + harness.FreeAddr() + " " + flags)
		p := harness.StartProcess(t, harness.Command{Path: harness.Binary(t), Args: args})
		code, err := p.Wait()
		if err != nil || code != 64 || !strings.Contains(p.Stderr(), want) || strings.Contains(p.Stderr(), "0123456789") {
			t.Errorf("%s: exit %d, %v, %q; want 64 with %q and no secret", flags, code, err, p.Stderr(), want)
		}
	}
}
