package deploy

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/test/harness"
)

type composeFile struct {
	Services map[string]struct {
		Command, Ports []string
		Environment    map[string]string
		Healthcheck    struct{ Test []string }
	}
}

func TestComposeEnsembleIsTheOneThatBrokersName(t *testing.T) {
	t.Parallel()
	services := readYAML[composeFile](t, "deploy/compose.yaml").Services
	var members []string
	for server := range strings.SplitSeq(exampleEnsemble, ",") {
		host, port, _ := strings.Cut(server, ":")
		members = append(members, fmt.Sprintf("server.%s=%s:2888:3888;%s", services[host].Environment["ZOO_MY_ID"], host, port))
	}
	for _, host := range findAll(exampleEnsemble, `([^,]+):`) {
		if got := strings.Fields(services[host].Environment["ZOO_SERVERS"]); !slices.Equal(got, members) {
			t.Errorf("%s has the members %v, want %v", host, got, members)
		}
	}
}

func TestComposeBrokersTakeOverFromEachOther(t *testing.T) {
	t.Parallel()
	services, zookeeper := readYAML[composeFile](t, "deploy/compose.yaml").Services, ownZooKeeper(t)
	var addrs []string
	var brokers []*harness.Process
	for _, name := range slices.Sorted(maps.Keys(services)) {
		service := services[name]
		if service.Command == nil {
			continue
		}
		published := findAll(strings.Join(service.Ports, "\n"), `(?m)^127\.0\.0\.1:\d+:(\d+)$`)
		if len(published) != 2 || len(service.Ports) != 2 {
			t.Fatalf("%s is insecure, and should publish its two ports on loopback only: %v", name, service.Ports)
		}
		s, healthcheck := newSandbox(t, imageProgram(t), zookeeper), service.Healthcheck.Test[1:]
		if s.succeeds(healthcheck) {
			t.Fatal("the health check passes without a broker")
		}
		broker := s.start(append([]string{imageProgram(t)}, service.Command...))
		must(t, broker.AwaitStdout("listening on"))
		harness.Eventually(t, name+"'s health check", func() bool { return s.succeeds(healthcheck) })
		if status := get(t, http.DefaultClient, "http://"+s.addr(published[1])+"/metrics", ""); status != http.StatusOK {
			t.Errorf("%s answers /metrics with %d", name, status)
		}
		addrs, brokers = append(addrs, s.addr(published[0])), append(brokers, broker)
	}
	if len(brokers) != 2 {
		t.Fatalf("found %d brokers, want 2", len(brokers))
	}

	// The second is down at first, so that the lease is surely on the one that is killed.
	stopsCleanly(t, brokers[1])
	lease := hold(t, connect(t, lockbroker.Options{Address: strings.Join(addrs, ",")}))
	must(t, brokers[1].Restart())
	rival := connect(t, lockbroker.Options{Address: addrs[1]})
	brokers[0].Kill()
	keptLock(t, lease, rival)
}

// get returns the status, or 0 if there was no answer.
func get(t *testing.T, client *http.Client, url, token string) int {
	request, err := http.NewRequestWithContext(patient(t), http.MethodGet, url, nil)
	must(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	if err != nil {
		t.Log(err)
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}
