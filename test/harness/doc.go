// Package harness starts real servers on loopback for tests and benchmarks:
// ZooKeeper, brokers, nginx, and a TCP proxy that injects faults.
//
// A Start function takes a testing.TB, fails the test on an error, stops what
// it started when the test ends, and shows its log if the test failed. The
// Launch function beneath it returns an error and leaves stopping to the
// caller. On Linux every child also dies with the process that started it.
//
//	func TestMain(m *testing.M) { harness.Main(m) }
//
//	func TestSomething(t *testing.T) {
//		zk := harness.SharedZooKeeper(t)
//		link := harness.StartProxy(t, zk.Addr())
//		broker := harness.StartServe(t, link.Addr(), harness.UniqueRoot(t))
//		// Take a lock at broker.Addr(), call link.Cut(), and see what happens.
//	}
package harness
