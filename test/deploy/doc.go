// Package deploy runs the command lines and probes that the files in deploy/ contain, against the
// real binary and real ZooKeeper. No container, cluster or systemd takes part: only paths, ports
// and ZooKeeper's address are replaced by this machine's.
//
// Tests that need helm or goreleaser, or are slow, have the build tag "packages": make test-deploy.
package deploy
