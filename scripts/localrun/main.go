// Localrun is `make run`: it starts a throwaway ZooKeeper and a broker in
// front of it, and removes both when it is interrupted.
package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

const instructions = `
lockbroker is ready on %[2]s. In another terminal, take a lock:

  %[1]s run --addr %[2]s jobs/nightly -- sleep 10

or hold one until Ctrl-C:

  go tool -modfile=tools/grpcurl/go.mod grpcurl -plaintext -d '{"name":"jobs/nightly"}' %[2]s lockbroker.v1.LockService/Acquire

Ctrl-C here stops the broker and ZooKeeper, and removes ZooKeeper's data.

`

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: localrun BINARY LISTEN_ADDRESS")
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(binary, listen string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	fmt.Println("Starting ZooKeeper. The first run fetches it.")
	zookeeper, err := harness.LaunchZooKeeper(harness.ZooKeeperOptions{TickTime: 2 * time.Second})
	if err != nil {
		return err
	}
	defer zookeeper.Close()
	fmt.Println("ZooKeeper is on", zookeeper.Addr())

	broker := exec.CommandContext(ctx, binary, "serve", "--zookeeper", zookeeper.Addr(), "--listen", listen)
	broker.SysProcAttr = harness.DieWithParent(syscall.SIGKILL)
	broker.Cancel = func() error { return broker.Process.Signal(syscall.SIGTERM) }
	broker.WaitDelay = harness.Patience
	broker.Stderr = os.Stderr
	stdout, err := broker.StdoutPipe()
	if err != nil {
		return err
	}
	if err := broker.Start(); err != nil {
		return err
	}
	go announce(binary, stdout)
	if err := broker.Wait(); err != nil && ctx.Err() == nil {
		return fmt.Errorf("the broker stopped: %w", err)
	}
	return nil
}

// announce says how to take a lock, once the broker can grant one.
func announce(binary string, brokerOutput io.Reader) {
	line, err := bufio.NewReader(brokerOutput).ReadString('\n')
	if err != nil {
		return
	}
	addr := strings.TrimSpace(strings.TrimPrefix(line, "listening on "))
	if err := harness.Poll("the broker to serve", func() (bool, error) { return harness.Serving(addr), nil }); err != nil {
		log.Print(err)
		return
	}
	fmt.Printf(instructions, binary, addr)
}
