// Package faults tests the guarantees against real ZooKeeper servers and broker processes while
// they, and the links between them, fail. It has only tests; docs/testing.md describes them.
//
// TestRandomFaults is put together from a cluster, traffic, faults, the checks of package history,
// and a report, each in its own file. The other tests each arrange one failure.
package faults
