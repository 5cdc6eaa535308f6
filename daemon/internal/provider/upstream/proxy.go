package upstream

import (
	"bufio"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/idna"
	socks "golang.org/x/net/proxy"

	"github.com/belay-llm/belay/daemon/internal/platform/loopback"
)

// Proxy is a proxy that was chosen for an origin.
type Proxy struct {
	// Source is the setting or variable that names it.
	Source string
	url    *url.URL
}

// Address is the proxy's host and port, without its user and password.
func (p *Proxy) Address() string { return net.JoinHostPort(p.url.Hostname(), port(p.url)) }

// HasLogin reports whether the proxy's URL carries a user.
func (p *Proxy) HasLogin() bool { return p.url.User != nil }

func (p *Proxy) isSOCKS() bool { return strings.HasPrefix(p.url.Scheme, "socks") }

// chooseProxy returns nil for an origin that is reached directly.
func chooseProxy(s poolKey, env func(string) string, origin *url.URL) (*Proxy, error) {
	source, value := namedProxy(s, env)
	if value == "" || loopback.Is(origin.Hostname()) {
		return nil, nil
	}
	exceptions := strings.Join([]string{env("no_proxy"), env("NO_PROXY"), s.editorNoProxy}, ",")
	if isExcepted(origin, exceptions) {
		return nil, nil
	}
	if !strings.Contains(value, "://") {
		value = "http://" + value
	}
	// Neither the value nor the parser's complaint is quoted: both may hold a password.
	address, err := url.Parse(value)
	if err != nil || address.Hostname() == "" || strings.Contains(address.Path+address.RawQuery+address.Fragment, "@") {
		return nil, misconfigured("%s is not a proxy's URL; write it as http://user:password@host:port, "+
			"with any special characters of the password percent-encoded", source)
	}
	if !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, address.Scheme) {
		return nil, misconfigured("%s names a kind of proxy that Belay cannot use; "+
			"begin it with http://, https:// or socks5://", source)
	}
	return &Proxy{Source: source, url: address}, nil
}

func namedProxy(s poolKey, env func(string) string) (source, value string) {
	if value := strings.TrimSpace(s.proxy); value != "" {
		return "network.proxy", value
	}
	if value := strings.TrimSpace(s.editorProxy); value != "" {
		return "the editor's http.proxy", value
	}
	for _, name := range []string{s.scheme + "_proxy", strings.ToUpper(s.scheme) + "_PROXY", "all_proxy", "ALL_PROXY"} {
		if value := strings.TrimSpace(env(name)); value != "" {
			return name, value
		}
	}
	return "", ""
}

// isExcepted asks httpproxy only about NO_PROXY. Given the real proxy, it would
// pass over a mistyped one in silence and go direct.
func isExcepted(origin *url.URL, exceptions string) bool {
	const someProxy = "http://proxy.invalid"
	exceptions = strings.NewReplacer(" ", ",", ";", ",").Replace(exceptions)
	rules := httpproxy.Config{HTTPProxy: someProxy, HTTPSProxy: someProxy, NoProxy: exceptions}
	chosen, _ := rules.ProxyFunc()(origin)
	return chosen == nil
}

// tunnel asks the proxy at the other end of conn to join it to address.
func (p *Proxy) tunnel(ctx context.Context, conn net.Conn, address string) error {
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	defer stop()
	if ascii, err := idna.ToASCII(address); err == nil {
		address = ascii
	}
	if p.isSOCKS() {
		dialer, err := socks.FromURL(p.url, connected{conn})
		if err == nil {
			_, err = dialer.Dial("tcp", address)
		}
		if err != nil && strings.Contains(err.Error(), "authentication") {
			return &Refusal{Status: http.StatusProxyAuthRequired}
		}
		return err
	}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address,
		Header: http.Header{"User-Agent": {userAgent()}}}
	if user := p.url.User; user != nil {
		password, _ := user.Password()
		login := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		request.Header.Set("Proxy-Authorization", "Basic "+login)
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// The buffer cannot swallow bytes of the tunnel: a TLS server waits to be spoken to.
	reply := bufio.NewReader(io.LimitReader(conn, maxHeaderBytes))
	response, err := http.ReadResponse(reply, request) //nolint:bodyclose // closing would drain the tunnel
	if err != nil {
		return err
	}
	if response.StatusCode/100 != 2 {
		return refusalIn(response)
	}
	return nil
}

// connected is a dialer that has dialled already.
type connected struct{ conn net.Conn }

func (c connected) Dial(_, _ string) (net.Conn, error) { return c.conn, nil }

// Refusal is a proxy's answer that is not a tunnel.
type Refusal struct {
	Status int
	// Schemes are the ways to log in that a 407 offers, in lower case.
	Schemes []string
}

func (r *Refusal) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", r.Status, http.StatusText(r.Status)))
}

func refusalIn(response *http.Response) *Refusal {
	refusal := &Refusal{Status: response.StatusCode}
	offers := strings.ToLower(strings.Join(response.Header.Values("Proxy-Authenticate"), ","))
	for offer := range strings.SplitSeq(offers, ",") {
		scheme, _, _ := strings.Cut(strings.TrimSpace(offer), " ")
		if slices.Contains([]string{"basic", "digest", "negotiate", "ntlm", "kerberos"}, scheme) {
			refusal.Schemes = append(refusal.Schemes, scheme)
		}
	}
	return refusal
}
