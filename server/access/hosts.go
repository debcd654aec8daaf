package access

import (
	"net/netip"
	"net/url"
	"strings"
)

// CannotBeRebound reports whether an HTTP Host is safe from DNS rebinding, by which a web page reaches
// a loopback port under the page's own host name.
func CannotBeRebound(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	_, err := netip.ParseAddr(host)
	return err == nil || strings.EqualFold(host, "localhost")
}
