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
func (l *Line) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, l.connect)
	defer cancel()
	conn, err := l.Open(ctx)
	if err != nil {
		return nil, err
	}
	if !l.Encrypted() {
		return wholeWriter{conn}, nil
	}
	secure, err := l.Secure(ctx, conn)
	if err != nil {
		return nil, err
	}
	return secure, nil
}

// FirstHop is the host that this machine connects to: the proxy, or else the origin.
func (l *Line) FirstHop() string {
	if l.Proxy != nil {
		return l.Proxy.url.Hostname()
	}
	return l.Host
}

// Lookup finds the addresses of the first hop.
func (l *Line) Lookup(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, l.connect)
	defer cancel()
	addresses, err := cmp.Or(l.client.Resolver, net.DefaultResolver).LookupHost(ctx, loopback.Name(l.FirstHop()))
	if err != nil {
		return nil, l.fail(StageDNS, err)
	}
	return addresses, nil
}

// Open connects to the origin, through the proxy's tunnel if there is one. On a
// forwarded line it connects to the proxy.
func (l *Line) Open(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, l.connect)
	defer cancel()
	if l.Proxy == nil {
		return l.dialTCP(ctx, StageTCP, l.Address())
	}
	conn, err := l.dialTCP(ctx, StageProxy, l.Proxy.Address())
	if err != nil {
		return nil, err
	}
	if l.Proxy.url.Scheme == "https" {
		if conn, err = l.handshake(ctx, StageProxy, conn, l.FirstHop(), nil); err != nil {
			return nil, err
		}
	}
	if l.Forwarded() {
		return conn, nil
	}
	if err := l.Proxy.tunnel(ctx, conn, l.Address()); err != nil {
		conn.Close()
		return nil, l.fail(StageProxy, cmp.Or(ctx.Err(), err))
	}
	return conn, nil
}

// Secure makes the TLS handshake with the origin. It closes conn if that fails.
func (l *Line) Secure(ctx context.Context, conn net.Conn) (*tls.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, l.connect)
	defer cancel()
	return l.handshake(ctx, StageTLS, conn, l.Host, []string{"h2", "http/1.1"})
}

func (l *Line) handshake(
	ctx context.Context,
	stage Stage,
	conn net.Conn,
	host string,
	protocols []string,
) (*tls.Conn, error) {
	roots, err := l.client.trust.roots(l.trustFiles())
	if err != nil {
		conn.Close()
		return nil, err
	}
	secure := tls.Client(conn, &tls.Config{ServerName: host, RootCAs: roots, NextProtos: protocols})
	if err := secure.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, l.fail(stage, err)
	}
	return secure, nil
}

func (l *Line) dialTCP(ctx context.Context, stage Stage, address string) (net.Conn, error) {
	dialer := net.Dialer{
		Resolver:        l.client.Resolver,
		KeepAliveConfig: keepAlive,
		Control: func(_, resolved string, _ syscall.RawConn) error {
			name, _, _ := net.SplitHostPort(address)
			ip, port, _ := net.SplitHostPort(resolved)
			switch {
			case l.client.isSelf(ip, port): // Any name may turn out to stand for the gateway.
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
	return nil, l.fail(stage, err)
}

// wholeWriter sends a request's body in one write. net/http would copy it
// through a 32 KB buffer, with a system call for each fill.
type wholeWriter struct{ net.Conn }

func (w wholeWriter) ReadFrom(r io.Reader) (int64, error) {
	// The limit is the Content-Length, which newRequest makes the whole body's.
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
