package upstream

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/belay-llm/belay/daemon/internal/config"
)

const (
	defaultConnect = 10 * time.Second
	idleTimeout    = 90 * time.Second
	// maxIdle lets a crowd of agents keep their connections between turns.
	maxIdle        = 256
	maxHeaderBytes = 256 << 10

	// A silent HTTP/2 connection is pinged after pingAfter, and given up pingTimeout later.
	pingAfter   = 5 * time.Second
	pingTimeout = 5 * time.Second
	// readBuffer lets a burst of events be read, and so be passed on, in one piece.
	readBuffer = 16 << 10
	// streamWindow bounds what HTTP/2 buffers for a stream whose reader is slow.
	streamWindow = 256 << 10
)

// shape is every setting that bears on how an origin is reached. A change of
// settings gives another shape, so running calls keep the line that they have.
type shape struct {
	scheme, host               string
	proxy, caFile              string
	editorProxy, editorNoProxy string
	connect                    time.Duration
}

// Line is the way to one origin: its proxy, its trust and its connections.
type Line struct {
	// Host and Port are the origin's.
	Host, Port string
	// Proxy is nil for a direct line.
	Proxy *Proxy

	shape
	client    *Client
	transport *http.Transport
	// lastUsed is in Unix seconds, which unlike timers run on while a laptop sleeps.
	lastUsed atomic.Int64
	// hangsUp marks llama.cpp, which closes a connection after a stream although it
	// promised to keep it. A call that came straight after would be lost with it.
	hangsUp atomic.Bool
}

// Line returns the line that calls to a provider take, so that its layers can be tried one by one.
func (c *Client) Line(settings *config.Snapshot, provider *config.Provider) (*Line, error) {
	address, err := endpoint(provider.BaseURL, "")
	if err != nil {
		return nil, misconfigured("the base URL of provider %q is not a URL; correct its baseUrl", provider.Name)
	}
	return c.line(settings, provider, address)
}

func (c *Client) line(settings *config.Snapshot, provider *config.Provider, address *url.URL) (*Line, error) {
	if c.isSelf(address.Hostname(), port(address)) {
		return nil, loop(address.Host)
	}
	key := shape{
		scheme:        address.Scheme,
		host:          address.Host,
		proxy:         settings.Settings.Network.Proxy,
		caFile:        settings.Settings.Network.CAFile,
		editorProxy:   settings.EditorProxy.URL,
		editorNoProxy: strings.Join(settings.EditorProxy.NoProxy, ","),
		connect:       cmp.Or(time.Duration(provider.Timeouts.Connect), defaultConnect),
	}
	c.mu.RLock()
	line := c.lines[key]
	c.mu.RUnlock()
	if line != nil {
		return line, nil
	}
	return c.addLine(key, address)
}

func (c *Client) addLine(key shape, address *url.URL) (*Line, error) {
	proxy, err := chooseProxy(key, c.env, address)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if line := c.lines[key]; line != nil {
		return line, nil
	}
	now := time.Now().Unix()
	for old, line := range c.lines {
		if isStale(line.lastUsed.Load(), now) {
			line.transport.CloseIdleConnections()
			delete(c.lines, old)
		}
	}
	line := &Line{Host: address.Hostname(), Port: port(address), Proxy: proxy, shape: key, client: c}
	line.transport = line.newTransport()
	line.lastUsed.Store(now)
	c.lines[key] = line
	return line, nil
}

func isStale(lastUsed, now int64) bool { return now-lastUsed > int64(idleTimeout/time.Second) }

func (l *Line) newTransport() *http.Transport {
	transport := &http.Transport{
		DialContext:            l.dial,
		DialTLSContext:         l.dial,
		ForceAttemptHTTP2:      true,
		DisableCompression:     true,
		ReadBufferSize:         readBuffer,
		MaxIdleConnsPerHost:    maxIdle,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: maxHeaderBytes,
		ExpectContinueTimeout:  continueTimeout,
		HTTP2: &http.HTTP2Config{
			SendPingTimeout:           pingAfter,
			PingTimeout:               pingTimeout,
			MaxReceiveBufferPerStream: streamWindow,
		},
	}
	if l.Forwarded() {
		// Always http, because dial adds the TLS of an https proxy itself.
		transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", User: l.Proxy.url.User, Host: l.Proxy.Address()})
	}
	return transport
}

// Encrypted reports whether the origin is https.
func (l *Line) Encrypted() bool { return l.scheme == "https" }

// Forwarded reports whether the proxy is handed each request, rather than asked for a tunnel.
func (l *Line) Forwarded() bool { return l.Proxy != nil && !l.Proxy.isSOCKS() && !l.Encrypted() }

// Address is the origin's host and port.
func (l *Line) Address() string { return net.JoinHostPort(l.Host, l.Port) }

// send makes one exchange. It repeats it only when a kept connection turns out
// to be dead before the provider can have had the whole request.
func (l *Line) send(ctx context.Context, address *url.URL, r *Request) (*http.Response, error) {
	hangsUp := l.hangsUp.Load()
	if now := time.Now().Unix(); isStale(l.lastUsed.Swap(now), now) || hangsUp {
		l.transport.CloseIdleConnections()
	}
	for replayed := false; ; replayed = true {
		var sent delivery
		request := r.signed(sent.watch(ctx), address)
		request.Close = hangsUp
		response, err := l.transport.RoundTrip(request)
		switch {
		case err == nil && response.StatusCode == http.StatusProxyAuthRequired && l.Forwarded():
			response.Body.Close()
			return nil, l.fail(StageProxy, refusalIn(response))
		case err == nil:
			l.hangsUp.Store(response.Header.Get("Server") == "llama.cpp")
			return response, nil
		case replayed || ctx.Err() != nil || !sent.missed(err):
			return nil, l.callFailed(err, request.Header)
		}
		// Whatever ended this connection has probably ended its neighbours.
		l.transport.CloseIdleConnections()
	}
}

// delivery is what became of a request on its way out.
type delivery struct {
	trace          httptrace.ClientTrace
	reused, broken atomic.Bool
}

func (d *delivery) watch(ctx context.Context) context.Context {
	d.trace.GotConn = func(info httptrace.GotConnInfo) { d.reused.Store(info.Reused) }
	d.trace.WroteRequest = func(info httptrace.WroteRequestInfo) { d.broken.Store(info.Err != nil) }
	return httptrace.WithClientTrace(ctx, &d.trace)
}

// missed reports whether err is a stale connection that the request did not get
// across. net/http does not export the error for one that was closed while idle.
func (d *delivery) missed(err error) bool {
	return d.reused.Load() && (d.broken.Load() || err.Error() == "http: server closed idle connection")
}
