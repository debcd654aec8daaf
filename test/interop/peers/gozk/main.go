// Command gozk locks with go-zookeeper's Lock and its defaults. interop_test.go has the commands.
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/lockbroker/lockbroker/test/interop/peers"
)

func main() {
	conn, _, err := zk.Connect(os.Args[1:2], 30*time.Second)
	if err != nil {
		log.Fatal(err)
	}
	lock := zk.NewLock(conn, os.Args[2], zk.WorldACL(zk.PermAll))
	for commands := bufio.NewScanner(os.Stdin); commands.Scan(); {
		switch commands.Text() {
		case "lock":
			err = lock.Lock()
		case "unlock":
			err = lock.Unlock()
		default:
			err = peers.Increment(os.Args[3])
		}
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(commands.Text())
	}
	conn.Close()
}
