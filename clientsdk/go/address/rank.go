package address

import (
	"cmp"
	"hash/crc32"
	"net/netip"
	"strings"
)

// Key is the hash of a name or of a broker.
type Key uint32

// KeyOf returns a name's Key. A request for several names uses the smallest name.
func KeyOf(name string) Key { return Key(crc32.ChecksumIEEE([]byte(name))) }

// Broker is a resolved address as it is ranked. Every SDK ranks a name's brokers alike, so that its
// contenders meet in one of them.
type Broker struct {
	text string
	unix bool
	key  Key
}

// Broker returns the address in the form that is ranked. Its host should be an IP address.
func (a Address) Broker() Broker {
	text := a.String()
	if ip, err := netip.ParseAddrPort(text); err == nil {
		text = netip.AddrPortFrom(ip.Addr().Unmap(), ip.Port()).String()
	}
	return Broker{text: text, unix: a.IsUnix(), key: KeyOf(text)}
}

func (b Broker) String() string { return b.text }

// Score is a rendezvous hash. A CRC is linear, so MurmurHash3's final mixer follows it.
func (name Key) Score(b Broker) uint32 {
	x := uint32(name ^ b.key)
	x = (x ^ x>>16) * 0x85ebca6b
	x = (x ^ x>>13) * 0xc2b2ae35
	return x ^ x>>16
}

// Compare is negative if the name tries a before b.
func (name Key) Compare(a, b Broker) int {
	switch {
	case a.unix == b.unix:
		return cmp.Or(cmp.Compare(name.Score(b), name.Score(a)), strings.Compare(a.text, b.text))
	case a.unix:
		return -1
	default:
		return 1
	}
}
