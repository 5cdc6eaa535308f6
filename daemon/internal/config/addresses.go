package config

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-llm/belay/daemon/internal/platform/loopback"
)

const escapeAdvice = "in a password, write @ / # ? and % as %40 %2F %23 %3F and %25"

// addresses checks the settings that name a place, and completes them.
func (b *builder) addresses(folder string) {
	settings := &b.snapshot.Settings
	if err := CheckListen(settings.Gateway.Listen); err != nil {
		b.fail(b.root.placeOf("gateway", "listen"), "%v", err)
	}
	network := &settings.Network
	if network.Proxy != "" && !strings.Contains(network.Proxy, "://") {
		network.Proxy = "http://" + network.Proxy
	}
	if network.Proxy != "" && !validURL(network.Proxy, "http", "https", "socks5", "socks5h") {
		const form = "an http, https or socks5 URL, as in http://proxy.example:8080"
		b.fail(b.root.placeOf("network", "proxy"), "must be %s; %s", form, escapeAdvice)
	}
	if address := settings.Team.RedisURL; address != "" && !validURL(address, "redis", "rediss") {
		const form = "a redis:// or rediss:// URL, as in rediss://cache.example:6379"
		b.fail(b.root.placeOf("team", "redisUrl"), "must be %s; %s", form, escapeAdvice)
	}
	network.CAFile = absolute(network.CAFile, folder)
}

func validURL(address string, schemes ...string) bool {
	u, err := url.Parse(address)
	return err == nil && slices.Contains(schemes, u.Scheme) && validHost(u) &&
		!strings.Contains(u.Path+u.RawQuery+u.Fragment, "@")
}

// absolute resolves a path against the settings' folder, since the daemon's own is arbitrary.
func absolute(path, folder string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(filepath.ToSlash(path), "~/") {
		return filepath.Join(home, path[len("~/"):])
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

// CheckListen returns an error unless address is a loopback host and a port.
func CheckListen(address string) error {
	host, port, err := net.SplitHostPort(address)
	if _, notPort := strconv.ParseUint(address, 10, 16); notPort == nil {
		return fmt.Errorf(`%s has no address; did you mean "127.0.0.1:%s"?`, quote(address), address)
	}
	if _, notPort := strconv.ParseUint(port, 10, 16); err != nil || notPort != nil {
		return fmt.Errorf(`%s is not an address and a port; write it as in "127.0.0.1:7429"`, quote(address))
	}
	if ip, _ := netip.ParseAddr(host); loopback.Name(host) != "localhost" && !ip.Unmap().IsLoopback() {
		const danger = "is not loopback, and would let other machines spend your keys"
		return fmt.Errorf(`%s %s; use "127.0.0.1:%s"`, quote(address), danger, port)
	}
	return nil
}
