package address_test

import (
	"fmt"
	"net"
	"slices"
	"testing"

	"github.com/lockbroker/lockbroker/clientsdk/go/address"
)

func broker(t *testing.T, text string) address.Broker {
	a, err := address.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return a.Broker()
}

func TestRanking(t *testing.T) {
	cases := read[struct {
		Scores []struct {
			Name, Broker string
			Score        uint32
		}
		Rankings []struct{ Names, Ranked []string }
		Resolved []struct {
			IP, Broker string
			Port       int
		}
	}](t, "ranking.json")
	for _, c := range cases.Scores {
		if got := address.KeyOf(c.Name).Score(broker(t, c.Broker)); got != c.Score {
			t.Errorf("%v: got %d", c, got)
		}
	}
	for _, c := range cases.Rankings {
		got, name := slices.Clone(c.Ranked), address.KeyOf(slices.Min(c.Names))
		slices.Reverse(got)
		slices.SortFunc(got, func(a, b string) int { return name.Compare(broker(t, a), broker(t, b)) })
		if !slices.Equal(got, c.Ranked) {
			t.Errorf("%v: got %v", c, got)
		}
	}
	for _, c := range cases.Resolved {
		if got := broker(t, net.JoinHostPort(c.IP, fmt.Sprint(c.Port))); got.String() != c.Broker {
			t.Errorf("%v: got %v", c, got)
		}
	}
}

func TestLikeNamesSpreadEvenlyOverLikeBrokers(t *testing.T) {
	var brokers []address.Broker
	for i := range 5 {
		brokers = append(brokers, broker(t, fmt.Sprintf("10.0.0.%d:5625", i)))
	}
	firstTwo := map[[2]address.Broker]int{}
	for i := range 40000 {
		slices.SortFunc(brokers, address.KeyOf(fmt.Sprint("orders/", i)).Compare)
		firstTwo[[2]address.Broker(brokers)]++
	}
	for pair, count := range firstTwo {
		if count < 1800 || count > 2200 {
			t.Errorf("%v come first for %d names, where 2,000 is even", pair, count)
		}
	}
}
