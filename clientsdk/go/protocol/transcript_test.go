package protocol_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lockbroker/lockbroker/clientsdk/go/protocol"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// clientsdk/testdata/README.md has the format.
func TestTranscripts(t *testing.T) {
	play(t, "transcripts.txt")
	play(t, "transcripts-durable.txt")
}

func play(t *testing.T, file string) {
	data, err := os.ReadFile("../../testdata/" + file)
	if err != nil {
		t.Fatal(err)
	}
	text := regexp.MustCompile(`(?m)^#.*\n`).ReplaceAllString(string(data), "")
	for transcript := range strings.SplitSeq(strings.TrimSpace(text), "\n\n") {
		title, lines, _ := strings.Cut(transcript, "\n")
		t.Run(title, func(t *testing.T) {
			p := &player{t: t}
			for line := range strings.SplitSeq(lines, "\n") {
				input, want, _ := strings.Cut(line, "=>")
				if got := p.step(strings.Fields(input)); got != strings.TrimSpace(want) {
					t.Fatalf("%s\n got: %s", strings.TrimSpace(line), got)
				}
			}
		})
	}
}

type player struct {
	t       *testing.T
	machine *protocol.Machine
	stream  int
}

func number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		panic(err)
	}
	return n
}

func millis(text string) time.Duration { return time.Duration(number(text)) * time.Millisecond }

func reason(words []string) pb.Reason {
	if len(words) == 0 {
		return pb.Reason_REASON_UNSPECIFIED
	}
	value, ok := pb.Reason_value["REASON_"+words[0]]
	if !ok {
		panic("no reason " + words[0])
	}
	return pb.Reason(value)
}

func retryDelay(words []string) time.Duration {
	if len(words) < 2 {
		return 0
	}
	return millis(words[1])
}

func (p *player) step(words []string) string {
	p.t.Helper()
	now, words, stream := millis(words[0]), words[1:], p.stream
	if n, ok := strings.CutPrefix(words[0], "#"); ok {
		stream, words = number(n), words[1:]
	}
	input, args := words[0], words[1:]
	if input == "start" {
		p.machine = newMachine(args)
		return p.show(p.machine.Start(now))
	}
	m := p.machine
	if input == "wake" && m.WakeAt() != now {
		p.t.Fatalf("woken at %v, but it asked for %v", now, m.WakeAt())
	}
	switch input {
	case "wake", "late":
		return p.show(m.Wake(now))
	case "held?":
		return strconv.FormatBool(m.Held(now))
	case "maximum?":
		return strconv.FormatBool(m.AtMaximum())
	case "release":
		return p.show(m.Release(now))
	case "exit":
		return p.show(m.Exit(now))
	case "abandon":
		return p.show(m.Abandon(now))
	case "downgrade":
		actions, err := m.Downgrade(now)
		if err != nil {
			return "refused"
		}
		return p.show(actions)
	case "end":
		return p.show(m.Ended(now, stream, reason(args), retryDelay(args)))
	}
	return p.show(m.Receive(now, stream, response(input, args)))
}

func newMachine(settings []string) *protocol.Machine {
	ids := 0
	config := protocol.Config{
		Request:    &pb.AcquireRequest{Name: "x", Ttl: durationpb.New(time.Second)},
		Addresses:  1,
		NewLeaseID: func() []byte { ids++; return []byte{byte('A' + ids - 1)} },
		Random:     func() float64 { return 0 },
	}
	for _, setting := range settings {
		switch key, value, _ := strings.Cut(setting, "="); key {
		case "ttl":
			config.Request.Ttl = durationpb.New(millis(value))
		case "wait":
			config.Request.Wait = durationpb.New(millis(value))
		case "min":
			config.Request.MinHold = durationpb.New(millis(value))
		case "max":
			config.Request.MaxHold = durationpb.New(millis(value))
		case "scope":
			config.Request.Scope = &pb.Scope{Holds: []*pb.HeldLock{{Name: "y", FencingToken: 1}}}
			if value != "" {
				config.Request.Scope.GivesUpIn = durationpb.New(millis(value))
			}
		case "brokers":
			config.Addresses = number(value)
		case "unfair":
			config.Request.Policy = pb.Policy_POLICY_UNFAIR
		case "reached":
			config.Reached = true
		case "random":
			config.Random = func() float64 { return float64(number(value)) / 100 }
		}
	}
	return protocol.New(config)
}

// Token 7, the default, can be downgraded.
func response(kind string, args []string) *pb.AcquireResponse {
	var bookmark []byte
	progressing, durable := slices.Contains(args, "progressing"), slices.Contains(args, "durable")
	args = slices.DeleteFunc(args, func(arg string) bool {
		text, found := strings.CutPrefix(arg, "bookmark=")
		if found {
			bookmark = []byte(text)
		}
		return found || arg == "progressing" || arg == "durable"
	})
	promise := func() *pb.Promise {
		p := &pb.Promise{Heartbeat: uint64(number(args[0])), Progressing: progressing}
		if len(args) > 1 {
			p.ValidFor = durationpb.New(millis(args[1]))
		}
		return p
	}
	r := &pb.AcquireResponse{}
	switch kind {
	case "queued":
		r.Event = &pb.AcquireResponse_Queued{Queued: &pb.Queued{Position: uint32(number(args[0])), Bookmark: bookmark}}
	case "granted":
		token := int64(7)
		if len(args) > 2 {
			token = int64(number(args[2]))
		}
		r.Event = &pb.AcquireResponse_Granted{Granted: &pb.Granted{
			FencingToken: token, Promise: promise(), Ticket: []byte("T"), CanDowngrade: token == 7, Bookmark: bookmark, Durable: durable,
		}}
	case "renewed":
		r.Event = &pb.AcquireResponse_Renewed{Renewed: promise()}
	case "lost":
		r.Event = &pb.AcquireResponse_Lost{Lost: &pb.Lost{Reason: reason(args)}}
	case "released":
		r.Event = &pb.AcquireResponse_Released{}
	case "downgraded":
		r.Event = &pb.AcquireResponse_Downgraded{}
	case "move":
		r.Event = &pb.AcquireResponse_Move{}
	case "unknown":
	default:
		panic("no input " + kind)
	}
	return r
}

func (p *player) show(actions []protocol.Action) string {
	outcomes := map[protocol.Outcome]string{
		protocol.Released: "released", protocol.Refused: "refused",
		protocol.LeaseLost: "lost", protocol.Unavailable: "unavailable",
	}
	var shown []string
	for _, a := range actions {
		var text string
		switch a.Kind {
		case protocol.Open:
			p.stream = a.Stream
			text = fmt.Sprintf("open @%d %s", a.Tried, showRequest(a.Message))
		case protocol.Send:
			text = showRequest(a.Message)
		case protocol.Close:
			text = map[bool]string{false: "close", true: "close silent"}[a.Silent]
		case protocol.Queued:
			text = fmt.Sprint("queued ", a.Position)
		case protocol.Granted:
			text = fmt.Sprint("granted until ", p.machine.Deadline().Milliseconds())
		case protocol.Extended:
			text = fmt.Sprint("until ", p.machine.Deadline().Milliseconds())
		case protocol.Downgraded:
			text = "downgraded"
		case protocol.Lost:
			text = "lost"
		case protocol.Overdue:
			text = "overdue"
		case protocol.Done:
			text = "done " + outcomes[a.Outcome]
		}
		if a.Reason != pb.Reason_REASON_UNSPECIFIED {
			text += " " + strings.TrimPrefix(a.Reason.String(), "REASON_")
		}
		shown = append(shown, text)
	}
	return strings.Join(shown, ", ")
}

func showRequest(r *pb.AcquireRequest) string {
	switch {
	case r.GetRelease() && r.GetResume() == nil:
		return "release"
	case r.GetDowngrade():
		return "downgrade"
	case r.GetShortenTtl() != nil:
		return fmt.Sprintf("heartbeat %d ttl=%d", r.GetHeartbeat(), r.GetShortenTtl().AsDuration().Milliseconds())
	case r.GetHeartbeat() > 0:
		return fmt.Sprint("heartbeat ", r.GetHeartbeat())
	}
	text := string(r.GetLeaseId())
	if r.GetWait() != nil {
		text += fmt.Sprint(" wait=", r.GetWait().AsDuration().Milliseconds())
	}
	if r.GetResume() != nil {
		text += fmt.Sprint(" resume=", r.GetResume().GetAttempt())
	}
	if ticket := r.GetResume().GetTicket(); ticket != nil {
		text += " " + string(ticket)
	}
	if remaining := r.GetResume().GetRemaining(); remaining != nil {
		text += fmt.Sprint("=", remaining.AsDuration().Milliseconds())
	}
	if r.GetRelease() {
		text += " release"
	}
	if heldFor := r.GetResume().GetHeldFor(); heldFor != nil {
		text += fmt.Sprint(" held=", heldFor.AsDuration().Milliseconds())
	}
	if bookmark := r.GetResume().GetBookmark(); bookmark != nil {
		text += " bookmark=" + string(bookmark)
	}
	if r.GetMode() == pb.Mode_MODE_SHARED {
		text += " shared"
	}
	if r.GetMinHold() != nil {
		text += fmt.Sprint(" min=", r.GetMinHold().AsDuration().Milliseconds())
	}
	if r.GetMaxHold() != nil {
		text += fmt.Sprint(" max=", r.GetMaxHold().AsDuration().Milliseconds())
	}
	if r.GetScope() != nil {
		text += " scope"
	}
	if givesUpIn := r.GetScope().GetGivesUpIn(); givesUpIn != nil {
		text += fmt.Sprint("=", givesUpIn.AsDuration().Milliseconds())
	}
	return text
}
