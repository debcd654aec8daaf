//go:build scenarios

package scenarios

import (
	"os"
	"path/filepath"
	"sync"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/test/harness"
)

// All brokers share one ZooKeeper and one root, and scenes keep apart by their names.
const root = "/scenarios"

var shared struct {
	sync.Mutex
	brokers []*harness.Broker
	stops   []func()
}

func stopAtExit(stop func()) {
	shared.Lock()
	defer shared.Unlock()
	shared.stops = append(shared.stops, stop)
}

func stopShared() {
	for _, stop := range shared.stops {
		stop()
	}
}

// broker returns the address of shared broker 0, 1 or 2, which no scene may disturb.
func (s *scene) broker(i int) string {
	s.Helper()
	zookeeper := harness.SharedZooKeeper(s).Addr()
	shared.Lock()
	defer shared.Unlock()
	for len(shared.brokers) <= i {
		b, err := harness.LaunchBroker("serve", "--zookeeper", zookeeper, "--root", root)
		s.check(err)
		shared.stops = append(shared.stops, b.Kill)
		s.check(b.AwaitServing())
		shared.brokers = append(shared.brokers, b)
	}
	return shared.brokers[i].Addr()
}

// ownBroker starts a broker for this scene alone.
func (s *scene) ownBroker(flags ...string) *harness.Broker {
	s.Helper()
	return harness.StartServe(s, harness.SharedZooKeeper(s).Addr(), root, flags...)
}

// socket returns a new Unix socket address. A test's own directory may be too long for one.
func (s *scene) socket() string {
	dir, err := os.MkdirTemp("", "lb")
	s.check(err)
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	return "unix://" + filepath.Join(dir, "broker.sock")
}

func (s *scene) file(name string, content []byte) string {
	path := filepath.Join(s.TempDir(), name)
	s.check(os.WriteFile(path, content, 0o600))
	return path
}

// deleteHolder does to the holder of the scene's name what an operator might.
func (s *scene) deleteHolder() {
	c, err := lockbroker.New(lockbroker.Options{Address: s.broker(0), IgnoreEnvironment: true})
	s.check(err)
	defer c.Close()
	lock, err := c.Inspect(s.Context(), s.name)
	s.check(err)
	s.check(harness.SharedZooKeeper(s).Connect(s).Delete(lock.GetPath()+"/"+lock.GetHolders()[0].GetZnode(), -1))
}
