// Package loopback says which hosts are this machine, for settings, calls and the gateway alike.
package loopback

import (
	"net"
	"net/netip"
	"strings"
)

// Is reports whether a call to host stays on this machine, by the host's very
// spelling. That holds for 0.0.0.0 too, although to listen there is to listen everywhere.
func Is(host string) bool {
	ip, _ := netip.ParseAddr(strings.TrimSuffix(host, "."))
	return Name(host) == "localhost" || ip.Unmap().IsLoopback() || ip.Unmap().IsUnspecified()
}

// Name is what to look up for host. Names under .localhost are loopback by
// RFC 6761, but many resolvers would ask DNS, which could answer anything.
func Name(host string) string {
	if strings.HasSuffix("."+strings.TrimSuffix(strings.ToLower(host), "."), ".localhost") {
		return "localhost"
	}
	return host
}

// Address is a host and port with the host's Name.
func Address(address string) string {
	host, port, _ := net.SplitHostPort(address)
	return net.JoinHostPort(Name(host), port)
}
