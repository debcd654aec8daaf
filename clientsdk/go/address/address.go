// Package address parses broker addresses: host:port or unix:///path, alone or in a list. It also
// ranks brokers for a name.
package address

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Default is where a broker listens, and clients look, unless told otherwise.
const Default = "127.0.0.1:5625"

const (
	unixPrefix = "unix://"
	// Linux's sun_path has 108 bytes, with a final NUL.
	maxSocketPath = 107
)

// Address is a parsed address. Its fields are the arguments of net.Dial and net.Listen.
type Address struct {
	// Network is "tcp" or "unix".
	Network string
	// Target is host:port, or the socket's path.
	Target string
}

// Parse reads an address to connect to. Spaces around it are ignored.
func Parse(text string) (Address, error) { return parse(text, false) }

// ParseListen reads an address to listen on, which may also have port 0 or no host.
func ParseListen(text string) (Address, error) { return parse(text, true) }

// ParseList reads comma-separated addresses to connect to. It skips empty entries and repeats.
func ParseList(text string) ([]Address, error) {
	var list []Address
	seen := map[Address]bool{}
	for entry := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		address, err := Parse(entry)
		if err != nil {
			return nil, err
		}
		if !seen[address] {
			seen[address] = true
			list = append(list, address)
		}
	}
	if len(list) == 0 {
		return nil, errors.New("no address given: write host:port or unix:///path")
	}
	return list, nil
}

// String returns the address as Parse reads it.
func (a Address) String() string {
	if a.IsUnix() {
		return unixPrefix + a.Target
	}
	return a.Target
}

// IsUnix says whether the address is a Unix socket.
func (a Address) IsUnix() bool { return a.Network == "unix" }

// Host returns a TCP address's host, without brackets. A Unix socket has none.
func (a Address) Host() string {
	if a.IsUnix() {
		return ""
	}
	host, _, _ := net.SplitHostPort(a.Target)
	return host
}

// IsLocal says whether traffic stays on this machine: a Unix socket, a loopback IP address or
// "localhost". It looks no name up. An empty host means every interface, and is not local.
func (a Address) IsLocal() bool {
	if a.IsUnix() || a.Host() == "localhost" {
		return true
	}
	ip, err := netip.ParseAddr(a.Host())
	return err == nil && ip.IsLoopback()
}

func parse(text string, listen bool) (Address, error) {
	text = strings.TrimSpace(text)
	var address Address
	var err error
	switch scheme, rest, found := strings.Cut(text, ":"); {
	case text == "":
		err = errors.New("it is empty; write host:port or unix:///path")
	case found && strings.EqualFold(scheme, "unix") && !isNumber(rest):
		address, err = parseUnix(rest)
	case strings.HasPrefix(rest, "//"):
		err = fmt.Errorf("the scheme %q is not supported; write host:port or unix:///path", scheme)
	case strings.HasPrefix(text, "/"):
		err = errors.New("a socket is written as unix:///path")
	default:
		address, err = parseTCP(text, listen)
	}
	if err != nil {
		return Address{}, fmt.Errorf("address %q: %w", text, err)
	}
	return address, nil
}

func parseUnix(rest string) (Address, error) {
	path, _ := strings.CutPrefix(rest, "//")
	switch {
	case !strings.HasPrefix(path, "/"):
		return Address{}, errors.New("the socket's path must be absolute, as in unix:///run/lockbroker.sock")
	case strings.HasSuffix(path, "/"):
		return Address{}, errors.New("the socket's path names a directory")
	case strings.ContainsFunc(path, unicode.IsControl):
		return Address{}, errors.New("the socket's path has a control character")
	case len(path) > maxSocketPath:
		return Address{}, fmt.Errorf("the socket's path has %d bytes, and the limit is %d", len(path), maxSocketPath)
	}
	return Address{Network: "unix", Target: path}, nil
}

func parseTCP(text string, listen bool) (Address, error) {
	host, portText, err := net.SplitHostPort(text)
	switch {
	case strings.Contains(text, ","):
		return Address{}, errors.New("only one address is allowed here")
	case err != nil && strings.Count(text, ":") > 1 && !strings.HasPrefix(text, "["):
		return Address{}, errors.New("it has too many colons; an IPv6 host needs brackets, as in [::1]:5625")
	case err != nil || portText == "":
		return Address{}, errors.New("the port is missing; write host:port")
	case host == "" && !listen:
		return Address{}, errors.New("the host is missing; write host:port")
	}

	lowest := uint64(1)
	if listen {
		lowest = 0
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || port < lowest {
		return Address{}, fmt.Errorf("the port must be a number from %d to 65535", lowest)
	}

	if _, err := netip.ParseAddr(host); err != nil {
		if strings.ContainsFunc(host, notInHostName) {
			return Address{}, fmt.Errorf("%q is neither a host name nor an IP address", host)
		}
		host = strings.ToLower(host)
	}
	return Address{Network: "tcp", Target: net.JoinHostPort(host, strconv.FormatUint(port, 10))}, nil
}

func isNumber(text string) bool {
	return text != "" && strings.Trim(text, "0123456789") == ""
}

func notInHostName(r rune) bool {
	return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-._", r)
}

// Canonical is the same text for any two lists of the same addresses, in any order.
func Canonical(addresses []Address) string {
	texts := make([]string, len(addresses))
	for i, a := range addresses {
		texts[i] = a.String()
	}
	slices.Sort(texts)
	return strings.Join(texts, ",")
}
