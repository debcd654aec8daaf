package harness

import (
	"slices"
	"strconv"

	"github.com/lockbroker/lockbroker/clientsdk/go/address"
)

// RankedName returns a lock name that starts with prefix, and for which every SDK tries these
// brokers in this order. Hosts must be IP addresses, and Unix sockets come first.
func RankedName(prefix string, brokers ...string) string {
	var order []address.Broker
	for _, text := range brokers {
		list, err := address.ParseList(text)
		if err != nil {
			panic(err)
		}
		for _, a := range list {
			order = append(order, a.Broker())
		}
	}
	name := prefix
	for i := range 100000 {
		if slices.IsSortedFunc(order, address.KeyOf(name).Compare) {
			return name
		}
		name = prefix + "-" + strconv.Itoa(i)
	}
	panic("no name ranks the brokers so")
}
