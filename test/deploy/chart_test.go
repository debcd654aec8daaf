//go:build packages

package deploy

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/test/harness"
)

const (
	chart        = "deploy/helm/lockbroker"
	headlessHost = "lockbroker-headless.locks.svc"
)

func helmTemplate(t *testing.T, example string, flags ...string) *harness.Process {
	args := []string{"template", "lockbroker", chart, "--namespace=locks", "--values", filepath.Join(chart, "examples", example+".yaml")}
	return harness.StartProcess(t, harness.Command{Path: harness.Program(t, "helm"), Args: append(args, flags...), Dir: harness.RepoRoot()})
}

// release is a rendered chart, and the Secrets that its examples name.
type release struct {
	t         *testing.T
	objects   map[string]*yaml.Node // by kind/name
	secrets   map[string]map[string]string
	authority *harness.Authority
	token     string // billing's
}

func install(t *testing.T, example string, flags ...string) release {
	helm := helmTemplate(t, example, flags...)
	if exitCode(t, helm) != 0 {
		t.Fatal("helm template failed")
	}
	authority, billingToken, prometheusToken := harness.NewAuthority(t), rand.Text(), rand.Text()
	tlsSecret := func(name string) map[string]string {
		c := authority.Issue(name)
		return map[string]string{"tls.crt": contents(t, c.CertFile), "tls.key": contents(t, c.KeyFile), "ca.crt": contents(t, authority.CertFile)}
	}
	r := release{t: t, objects: map[string]*yaml.Node{}, authority: authority, token: billingToken, secrets: map[string]map[string]string{
		"lockbroker-tls":    tlsSecret("broker"),
		"lockbroker-tokens": {"tokens": "billing " + billingToken + "\nprometheus " + prometheusToken},
		"client-ca":         {"ca.crt": contents(t, authority.CertFile)},
		"prometheus-tls":    tlsSecret("prometheus"),
		"prometheus-token":  {"token": prometheusToken},
		"zookeeper-digest":  {"digest": "lockbroker:" + rand.Text()},
	}}
	for documents := yaml.NewDecoder(strings.NewReader(helm.Stdout())); ; {
		var node yaml.Node
		err := documents.Decode(&node)
		if errors.Is(err, io.EOF) {
			return r
		}
		must(t, err)
		var header struct {
			Kind     string
			Metadata struct{ Name string }
		}
		must(t, node.Decode(&header))
		r.objects[header.Kind+"/"+header.Metadata.Name] = &node
	}
}

func object[T any](r release, name string) (value T) {
	r.t.Helper()
	if r.objects[name] == nil {
		r.t.Fatalf("the chart has no %s", name)
	}
	must(r.t, r.objects[name].Decode(&value))
	return value
}

type service struct {
	Metadata struct{ Labels map[string]string }
	Spec     struct {
		Selector map[string]string
		Ports    []struct {
			Name, Port string
			Target     string `yaml:"targetPort"`
		}
	}
}

// brokerPod is one replica, running.
type brokerPod struct {
	*sandbox
	container
	release release
	broker  *harness.Process
}

func (r release) startPod(zookeeper string) brokerPod {
	t := r.t
	spec := object[deployment](r, "Deployment/lockbroker").Spec.Template.Spec
	p := brokerPod{sandbox: newSandbox(t, imageProgram(t), zookeeper), container: only(t, spec.Containers), release: r}
	for _, mount := range p.Mounts {
		dir, v := p.mount(mount.Path), spec.Volumes[slices.IndexFunc(spec.Volumes, func(v volume) bool { return v.Name == mount.Name })]
		for _, item := range v.Secret.Items {
			write(t, dir, item.Path, r.secrets[v.Secret.Name][item.Key])
		}
		if v.ConfigMap.Name != "" {
			for name, text := range object[struct{ Data map[string]string }](r, "ConfigMap/"+v.ConfigMap.Name).Data {
				write(t, dir, name, text)
			}
		}
	}
	p.broker = p.start(append([]string{imageProgram(t)}, p.Args...))
	must(t, p.broker.AwaitStdout("listening on"))
	return p
}

func (p brokerPod) portAddr(name string) string {
	for _, port := range p.Ports {
		if port.Name == name {
			return p.addr(port.Number)
		}
	}
	p.t.Fatalf("the container has no port %q", name)
	return ""
}

// behind is where a Service's port, by name or number, leads in this pod.
func (p brokerPod) behind(serviceName, servicePort string) string {
	s := object[service](p.release, "Service/"+serviceName).Spec
	selects(p.t, s.Selector, object[deployment](p.release, "Deployment/lockbroker").Spec.Template.Metadata.Labels)
	for _, port := range s.Ports {
		if port.Name == servicePort || port.Port == servicePort {
			return p.portAddr(port.Target)
		}
	}
	p.t.Fatalf("%s has no port %q", serviceName, servicePort)
	return ""
}

func selects(t *testing.T, selector, labels map[string]string) {
	t.Helper()
	for key, value := range selector {
		if labels[key] != value {
			t.Fatalf("%v does not select %v", selector, labels)
		}
	}
}

func httpClient(config *tls.Config) *http.Client {
	return &http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
}

// probe asks as the kubelet does, which has no credentials and verifies no certificate.
func (p brokerPod) probe(probe *probe) int {
	url := strings.ToLower(probe.HTTPGet.Scheme) + "://" + p.portAddr(probe.HTTPGet.Port) + probe.HTTPGet.Path
	return get(p.t, httpClient(&tls.Config{InsecureSkipVerify: true}), url, "")
}

// scrape asks as the ServiceMonitor tells Prometheus to.
func (p brokerPod) scrape() int {
	type secretKey struct{ Name, Key string }
	monitor := object[struct {
		Spec struct {
			Selector struct {
				Labels map[string]string `yaml:"matchLabels"`
			}
			Endpoints []struct {
				Port, Path, Scheme string
				Authorization      struct{ Credentials secretKey }
				TLS                struct {
					ServerName string `yaml:"serverName"`
					CA, Cert   struct{ Secret secretKey }
					Key        secretKey `yaml:"keySecret"`
				} `yaml:"tlsConfig"`
			}
		}
	}](p.release, "ServiceMonitor/lockbroker").Spec
	selects(p.t, monitor.Selector.Labels, object[service](p.release, "Service/lockbroker-headless").Metadata.Labels)
	endpoint := only(p.t, monitor.Endpoints)
	secret := func(s secretKey) []byte { return []byte(p.release.secrets[s.Name][s.Key]) }
	config := &tls.Config{ServerName: strings.Replace(endpoint.TLS.ServerName, headlessHost, "localhost", 1), RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(secret(endpoint.TLS.CA.Secret))
	if endpoint.TLS.Key.Name != "" {
		pair, err := tls.X509KeyPair(secret(endpoint.TLS.Cert.Secret), secret(endpoint.TLS.Key))
		must(p.t, err)
		config.Certificates = []tls.Certificate{pair}
	}
	url := endpoint.Scheme + "://" + p.behind("lockbroker-headless", endpoint.Port) + endpoint.Path
	return get(p.t, httpClient(config), url, string(secret(endpoint.Authorization.Credentials)))
}

// clientOptions are for the example's client billing, without its credentials and with them.
func (r release) clientOptions(example, addr string) (anonymous, billing lockbroker.Options) {
	anonymous = lockbroker.Options{Address: addr}
	if example != "insecure" {
		anonymous.CAFile = r.authority.CertFile
	}
	billing = anonymous
	switch example {
	case "tokens":
		billing.TokenFile = write(r.t, r.t.TempDir(), "token", r.token)
	case "certificates":
		certificate := r.authority.Issue("billing")
		billing.CertFile, billing.KeyFile = certificate.CertFile, certificate.KeyFile
	}
	return anonymous, billing
}

func TestChartExamplesServeTheirClients(t *testing.T) {
	t.Parallel()
	for example, want := range map[string]struct{ anonymous, otherName error }{
		"tokens":       {lockbroker.ErrDenied, lockbroker.ErrDenied},
		"certificates": {lockbroker.ErrDenied, nil},
		"insecure":     {nil, nil},
	} {
		t.Run(example, func(t *testing.T) {
			t.Parallel()
			r := install(t, example)
			p := r.startPod(ownZooKeeper(t))
			harness.EventuallyEqual(t, "the readiness probe", http.StatusOK, func() int { return p.probe(p.Readiness) })
			if live, scraped := p.probe(p.Liveness), p.scrape(); live != http.StatusOK || scraped != http.StatusOK {
				t.Errorf("the liveness probe got %d, and the scrape %d", live, scraped)
			}
			anonymous, billing := r.clientOptions(example, p.behind("lockbroker", "5625"))
			client := connect(t, billing)
			must(t, hold(t, client).Release())
			if _, err := connect(t, anonymous).TryAcquire(patient(t), lockName); !errors.Is(err, want.anonymous) {
				t.Errorf("without credentials a try gave %v, want %v", err, want.anonymous)
			}
			if _, err := client.TryAcquire(patient(t), "payroll/nightly"); !errors.Is(err, want.otherName) {
				t.Errorf("outside its prefix a try gave %v, want %v", err, want.otherName)
			}
		})
	}
}

func TestChartServesHTTP(t *testing.T) {
	t.Parallel()
	r := install(t, "tokens")
	api := harness.JSONAPI{
		URL:    "https://" + r.startPod(ownZooKeeper(t)).behind("lockbroker", "5627"),
		Client: httpClient(&tls.Config{RootCAs: r.authority.Pool()}),
		Header: http.Header{"Authorization": {"Bearer " + r.token}},
	}
	harness.EventuallyEqual(t, "a grant", "200", func() string {
		reply, err := api.Post(t.Context(), "/v1/leases", `{"name": "billing/nightly", "ttl": "60s"}`)
		must(t, err)
		return reply.Outcome()
	})
}

func TestChartEmptyRulesDenyEverything(t *testing.T) {
	t.Parallel()
	r := install(t, "tokens", "--set-json=rules=[]")
	_, billing := r.clientOptions("tokens", r.startPod(ownZooKeeper(t)).behind("lockbroker", "5625"))
	if _, err := connect(t, billing).TryAcquire(patient(t), lockName); !errors.Is(err, lockbroker.ErrDenied) {
		t.Fatalf("a try gave %v, want denied", err)
	}
}

func TestChartReachesZooKeeperOverMutualTLS(t *testing.T) {
	t.Parallel()
	r := install(t, "certificates", "--set=zookeeper.tls=true,zookeeper.caSecret=client-ca,zookeeper.certSecret=lockbroker-tls")
	_, zookeeper := harness.StartTLSZooKeeper(t, r.authority)
	p := r.startPod(zookeeper)
	harness.EventuallyEqual(t, "the readiness probe", http.StatusOK, func() int { return p.probe(p.Readiness) })
}

func TestChartPodIsLiveButNotReadyWithoutZooKeeper(t *testing.T) {
	t.Parallel()
	p := install(t, "tokens").startPod(harness.FreeAddr())
	if live, ready := p.probe(p.Liveness), p.probe(p.Readiness); live != http.StatusOK || ready != http.StatusServiceUnavailable {
		t.Fatalf("the liveness probe got %d, and the readiness probe %d", live, ready)
	}
}

func TestChartRolloutMovesAHolderThroughTheHeadlessName(t *testing.T) {
	t.Parallel()
	r, zookeeper := install(t, "tokens"), ownZooKeeper(t)
	old, replacement := r.startPod(zookeeper), r.startPod(zookeeper)
	_, options := r.clientOptions("tokens", replacement.behind("lockbroker-headless", "5625"))
	rival := connect(t, options)

	// Pods differ by address, and here by port. The name leads to the new pod only once the old one stops.
	pods := map[string]string{"old:5625": old.behind("lockbroker-headless", "5625"), "new:5625": options.Address}
	options.Address = "localhost:5625"
	options.LookupHost = func(context.Context, string) ([]string, error) {
		if old.broker.Running() {
			return []string{"old"}, nil
		}
		return []string{"old", "new"}, nil
	}
	options.Dialer = func(ctx context.Context, network, target string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, pods[target])
	}
	lease := hold(t, connect(t, options))
	stopsCleanly(t, old.broker)
	keptLock(t, lease, rival)
}

func TestChartGivesABrokerTimeToDrain(t *testing.T) {
	t.Parallel()
	spec := object[deployment](install(t, "tokens", "--set=drainTimeoutSeconds=45"), "Deployment/lockbroker").Spec.Template.Spec
	broker := only(t, spec.Containers)
	drain, err := time.ParseDuration(find(t, strings.Join(broker.Args, " "), `--drain-timeout=(\S+)`))
	must(t, err)
	if left := time.Duration(spec.GraceSeconds-broker.Lifecycle.PreStop.Sleep.Seconds) * time.Second; drain != 45*time.Second || left <= 2*drain {
		t.Fatalf("SIGKILL comes %v after SIGTERM, with a drain timeout of %v", left, drain)
	}
}

func TestChartRefusesBadValues(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ example, flag, complaint string }{
		{"insecure", "--set=insecure=false", "insecure=true"},
		{"tokens", "--set=tlsSecret=", "insecure=true"},
		{"certificates", "--set=clientCASecret=", "insecure=true"},
		{"insecure", "--set-string=insecure=false", "boolean"},
		{"insecure", "--set=clientCASecret=client-ca", "needs tlsSecret"},
		{"insecure", "--set-json=rules=[]", "rules need"},
		{"tokens", "--set=serviceMonitor.tokenSecret=", "Prometheus must authenticate"},
		{"tokens", "--set=image.repository=", "image.repository"},
		{"tokens", "--set=zookeeper.servers=", "zookeeper.servers"},
		{"tokens", "--set=zookeeper.saslSecret=a,zookeeper.kerberosSecret=b", "not both"},
		{"tokens", "--set=zookeeper.principal=a", "need zookeeper.kerberosSecret"},
		{"tokens", "--set=tlsSecrets=x", "tlsSecrets"},
		{"tokens", `--set-json=rules=[{"identity":"billing","allow":["read"],"prefixes":"a"}]`, "prefixes"},
	} {
		if helm := helmTemplate(t, c.example, c.flag); exitCode(t, helm) == 0 || !strings.Contains(helm.Stderr(), c.complaint) {
			t.Errorf("%s with %s: want a refusal that says %q, got %q", c.example, c.flag, c.complaint, helm.Stderr())
		}
	}
}
