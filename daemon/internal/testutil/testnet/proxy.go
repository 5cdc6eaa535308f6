package testnet

import (
	"context"
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

// Proxy is an HTTP proxy for which every host is 127.0.0.1.
type Proxy struct {
	// Login is the user:password that it wants, if any, and Scheme the kind of login that it offers.
	Login, Scheme string
	// Refuse is a status to give to everything.
	Refuse int
	// Served counts the tunnels and requests that it passed on.
	Served atomic.Int32
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, port, _ := net.SplitHostPort(r.Host)
	target := net.JoinHostPort("127.0.0.1", port)
	switch {
	case p.Refuse != 0:
		w.WriteHeader(p.Refuse)
	case p.Login != "" && r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte(p.Login)):
		w.Header().Set("Proxy-Authenticate", p.Scheme)
		w.WriteHeader(http.StatusProxyAuthRequired)
	case r.Method == http.MethodConnect:
		p.Served.Add(1)
		tunnel(w, target)
	default:
		p.Served.Add(1)
		forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: target})
		forward.Transport = &http.Transport{DisableKeepAlives: true}
		forward.ServeHTTP(w, r)
	}
}

func tunnel(w http.ResponseWriter, target string) {
	far, err := net.Dial("tcp", target)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer far.Close()
	near, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	_, _ = io.WriteString(near, "HTTP/1.1 200 Connection established\r\n\r\n")
	Join(near, far)
}

// Join copies between two connections until either ends, then closes both.
func Join(near, far io.ReadWriteCloser) {
	go func() {
		_, _ = io.Copy(far, near)
		far.Close()
	}()
	_, _ = io.Copy(near, far)
	near.Close()
}

// Listen hands each TCP connection to serve, and closes it when the test ends. It returns the address.
func Listen(t testing.TB, serve func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go serve(conn)
			context.AfterFunc(t.Context(), func() { conn.Close() })
		}
	}()
	return listener.Addr().String()
}

// ClosedAddress is a loopback address that refuses connections until the test
// ends. It is the near end of a connection, so nothing else can be given its port.
func ClosedAddress(t testing.TB) string {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	conn, err := dialer.Dial("tcp", Listen(t, func(net.Conn) {}))
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn.LocalAddr().String()
}

// Named puts a host's name in place of 127.0.0.1 in a URL or an address.
func Named(address, host string) string { return strings.Replace(address, "127.0.0.1", host, 1) }
