// Package peers holds programs that lock with other ZooKeeper libraries.
package peers

import (
	"os"
	"strconv"
	"time"
)

// Increment adds one to the number in a file, so slowly that it loses updates without a lock.
func Increment(file string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	value, err := strconv.Atoi(string(text))
	if err != nil {
		return err
	}
	time.Sleep(time.Millisecond)
	return os.WriteFile(file, []byte(strconv.Itoa(value+1)), 0o600)
}
