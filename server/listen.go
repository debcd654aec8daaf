package server

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
)

// Listen is net.Listen, but gives a Unix socket a mode, and replaces one that a dead broker left.
func Listen(network, address string, socketMode fs.FileMode) (net.Listener, error) {
	if network != "unix" {
		return net.Listen(network, address)
	}
	// Two brokers that start together must not both find the socket stale.
	dir, err := os.Open(filepath.Dir(address))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX); err != nil {
		return nil, fmt.Errorf("lock %s: %w", dir.Name(), err)
	}
	if err := removeStaleSocket(address); err != nil {
		return nil, err
	}
	// The socket must not be open to all even for a moment.
	umask := syscall.Umask(0o177)
	listener, err := net.Listen(network, address)
	syscall.Umask(umask)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(address, socketMode); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func removeStaleSocket(path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if info.Mode().Type() != fs.ModeSocket {
		return fmt.Errorf("%s exists and is not a socket", path)
	}
	conn, err := net.Dial("unix", path)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return os.Remove(path)
	}
	if err != nil {
		return fmt.Errorf("%s may be in use: %w", path, err)
	}
	return errors.Join(fmt.Errorf("%s is in use by another process", path), conn.Close())
}
