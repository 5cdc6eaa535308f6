package upstream

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/url"
	"syscall"
	"time"

	"github.com/belay-llm/belay/daemon/internal/platform/loopback"
)

// keepAlive finds a dead HTTP/1 connection, which has no pings of its own.
var keepAlive = net.KeepAliveConfig{Enable: true, Idle: 10 * time.Second, Interval: 5 * time.Second, Count: 3}

// dial connects under one time-out for the look-up, TCP, the proxy and TLS together.
func (p *Pool) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, p.connect)
	defer cancel()
	conn, err := p.Open(ctx)
	if err != nil {
		return nil, err
	}
	if !p.Encrypted() {
		return wholeWriter{conn}, nil
	}
	secure, err := p.Secure(ctx, conn)
	if err != nil {
		return nil, err
	}
	return secure, nil
}

// FirstHop is the host that this machine connects to: the proxy, or else the origin.
func (p *Pool) FirstHop() string {
	if p.Proxy != nil {
		return p.Proxy.url.Hostname()
	}
	return p.Host
}

// Lookup finds the addresses of the first hop.
func (p *Pool) Lookup(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, p.connect)
	defer cancel()
	addresses, err := cmp.Or(p.client.Resolver, net.DefaultResolver).LookupHost(ctx, loopback.Name(p.FirstHop()))
	if err != nil {
		return nil, p.fail(StageDNS, err)
	}
	return addresses, nil
}

// Open connects to the origin, through the proxy's tunnel if there is one. Where
// requests are forwarded, it connects to the proxy.
func (p *Pool) Open(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, p.connect)
	defer cancel()
	if p.Proxy == nil {
		return p.dialTCP(ctx, StageTCP, p.Address())
	}
	conn, err := p.dialTCP(ctx, StageProxy, p.Proxy.Address())
	if err != nil {
		return nil, err
	}
	if p.Proxy.url.Scheme == "https" {
		conn, err = p.handshake(ctx, StageProxy, conn, p.FirstHop(), nil)
		if err != nil {
			return nil, err
		}
	}
	if p.Forwarded() {
		return conn, nil
	}
	if err := p.Proxy.tunnel(ctx, conn, p.Address()); err != nil {
		conn.Close()
		return nil, p.fail(StageProxy, cmp.Or(ctx.Err(), err))
	}
	return conn, nil
}

// Secure makes the TLS handshake with the origin. It closes conn if that fails.
func (p *Pool) Secure(ctx context.Context, conn net.Conn) (*tls.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, p.connect)
	defer cancel()
	return p.handshake(ctx, StageTLS, conn, p.Host, []string{"h2", "http/1.1"})
}

func (p *Pool) handshake(ctx context.Context, at Stage, conn net.Conn, host string, alpn []string) (*tls.Conn, error) {
	roots, err := p.client.trust.roots(p.trustFiles())
	if err != nil {
		conn.Close()
		return nil, err
	}
	secure := tls.Client(conn, &tls.Config{ServerName: host, RootCAs: roots, NextProtos: alpn})
	if err := secure.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, p.fail(at, err)
	}
	return secure, nil
}

func (p *Pool) dialTCP(ctx context.Context, stage Stage, address string) (net.Conn, error) {
	dialer := net.Dialer{
		Resolver:        p.client.Resolver,
		KeepAliveConfig: keepAlive,
		Control: func(_, resolved string, _ syscall.RawConn) error {
			name, _, _ := net.SplitHostPort(address)
			ip, port, _ := net.SplitHostPort(resolved)
			switch {
			case p.client.isSelf(ip, port): // Any name may turn out to stand for the gateway.
				return loop(address)
			case loopback.Is(name) && !loopback.Is(ip):
				return &net.DNSError{Name: name, Err: "it is not this machine; add localhost to the hosts file"}
			}
			return nil
		},
	}
	conn, err := dialer.DialContext(ctx, "tcp", loopback.Address(address))
	if err == nil {
		return conn, nil
	}
	if looped, ok := errors.AsType[*Error](err); ok {
		return nil, looped
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		stage = StageDNS
	}
	return nil, p.fail(stage, err)
}

// wholeWriter sends a request's body in one write. net/http would copy it
// through a 32 KB buffer, with a system call for each fill.
type wholeWriter struct{ net.Conn }

func (w wholeWriter) ReadFrom(r io.Reader) (int64, error) {
	// The limit is the Content-Length, which signed makes the whole body's.
	if limited, ok := r.(*io.LimitedReader); ok {
		if body, ok := limited.R.(io.WriterTo); ok {
			n, err := body.WriteTo(w.Conn)
			limited.N -= n
			return n, err
		}
	}
	return io.Copy(w.Conn, r)
}

func port(u *url.URL) string {
	switch {
	case u.Port() != "":
		return u.Port()
	case u.Scheme == "https":
		return "443"
	case u.Scheme == "http":
		return "80"
	}
	return "1080"
}
