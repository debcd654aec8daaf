package zkstore

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/lockbroker/lockbroker/lockengine/store/link"
)

const defaultPort = "2181"

var hostPattern = regexp.MustCompile(`^[\w.:%-]+$`)

// ParseConnectString reads "host[:port][,host[:port]…][/chroot]". The chroot is empty or a path
// without a trailing slash, which the caller puts in front of its own paths.
func ParseConnectString(s string) (servers []string, chroot string, err error) {
	if strings.Contains(s, "://") {
		return nil, "", errors.New("a ZooKeeper address is host:port, with no scheme")
	}
	hosts, path, _ := strings.Cut(strings.TrimSpace(s), "/")
	for server := range strings.SplitSeq(hosts, ",") {
		if server = strings.TrimSpace(server); server == "" {
			continue
		}
		if server, err = parseServer(server); err != nil {
			return nil, "", err
		}
		servers = append(servers, server)
	}
	if len(servers) == 0 {
		return nil, "", errors.New("no ZooKeeper server is given: expected host:port[,host:port…][/chroot]")
	}
	if path == "" {
		return servers, "", nil
	}
	chroot = "/" + strings.TrimSuffix(path, "/")
	if strings.Contains(chroot, ",") {
		return nil, "", fmt.Errorf("the chroot %q has a comma: give the chroot once, after the last server", chroot)
	}
	for name := range strings.SplitSeq(chroot[1:], "/") {
		if !link.IsValidName(name) {
			return nil, "", fmt.Errorf("the chroot %q has the segment %q, which ZooKeeper refuses", chroot, name)
		}
	}
	return servers, chroot, nil
}

func parseServer(server string) (string, error) {
	if strings.Contains(server, "@") {
		return "", errors.New("a ZooKeeper address cannot carry credentials")
	}
	withPort := server
	if !strings.Contains(server, ":") || strings.HasSuffix(server, "]") {
		withPort += ":" + defaultPort
	}
	host, port, err := net.SplitHostPort(withPort)
	if err == nil && strings.Contains(host, ":") {
		_, err = netip.ParseAddr(host)
	}
	if err != nil || !hostPattern.MatchString(host) {
		return "", fmt.Errorf("the ZooKeeper server %q is not host, host:port or [IPv6]:port", server)
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return "", fmt.Errorf("the port of the ZooKeeper server %q is not from 1 to 65535", server)
	}
	return net.JoinHostPort(host, port), nil
}
