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

// poolKey is every setting that bears on how an origin is reached. A change of
// settings gives another key, so running calls keep the pool that they have.
type poolKey struct {
	scheme, host               string
	proxy, caFile              string
	editorProxy, editorNoProxy string
	connect                    time.Duration
}

// Pool holds the connections to one origin, with the proxy and the trust that they are made with.
type Pool struct {
	// Host and Port are the origin's.
	Host, Port string
	// Proxy is nil for direct connections.
	Proxy *Proxy

	poolKey
	client    *Client
	transport *http.Transport
	// lastUsed is in Unix seconds, which unlike timers run on while a laptop sleeps.
	lastUsed atomic.Int64
	// hangsUp marks llama.cpp, which closes a connection after a stream although it
	// promised to keep it. A call that came straight after would be lost with it.
	hangsUp atomic.Bool
}

// Pool returns the pool of a provider's calls, so that its layers can be tried one by one.
func (c *Client) Pool(settings *config.Snapshot, provider *config.Provider) (*Pool, error) {
	pool, _, err := c.locate(settings, provider, "")
	return pool, err
}

// locate returns the address of a provider's path, and the pool that reaches it.
func (c *Client) locate(settings *config.Snapshot, provider *config.Provider, path string) (*Pool, *url.URL, error) {
	address, err := endpoint(provider.BaseURL, path)
	if err != nil {
		return nil, nil, misconfigured("the base URL of provider %q is not a URL; correct its baseUrl", provider.Name)
	}
	if c.isSelf(address.Hostname(), port(address)) {
		return nil, nil, loop(address.Host)
	}
	key := poolKey{
		scheme:        address.Scheme,
		host:          address.Host,
		proxy:         settings.Settings.Network.Proxy,
		caFile:        settings.Settings.Network.CAFile,
		editorProxy:   settings.EditorProxy.URL,
		editorNoProxy: strings.Join(settings.EditorProxy.NoProxy, ","),
		connect:       cmp.Or(time.Duration(provider.Timeouts.Connect), defaultConnect),
	}
	c.mu.RLock()
	pool := c.pools[key]
	c.mu.RUnlock()
	if pool == nil {
		pool, err = c.addPool(key, address)
	}
	return pool, address, err
}

func (c *Client) addPool(key poolKey, address *url.URL) (*Pool, error) {
	proxy, err := chooseProxy(key, c.env, address)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if pool := c.pools[key]; pool != nil {
		return pool, nil
	}
	now := time.Now().Unix()
	for old, pool := range c.pools {
		if isStale(pool.lastUsed.Load(), now) {
			pool.transport.CloseIdleConnections()
			delete(c.pools, old)
		}
	}
	pool := &Pool{Host: address.Hostname(), Port: port(address), Proxy: proxy, poolKey: key, client: c}
	pool.transport = pool.newTransport()
	pool.lastUsed.Store(now)
	c.pools[key] = pool
	return pool, nil
}

func isStale(lastUsed, now int64) bool { return now-lastUsed > int64(idleTimeout/time.Second) }

func (p *Pool) newTransport() *http.Transport {
	transport := &http.Transport{
		DialContext:            p.dial,
		DialTLSContext:         p.dial,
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
	if p.Forwarded() {
		// Always http, because dial adds the TLS of an https proxy itself.
		transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", User: p.Proxy.url.User, Host: p.Proxy.Address()})
	}
	return transport
}

// Encrypted reports whether the origin is https.
func (p *Pool) Encrypted() bool { return p.scheme == "https" }

// Forwarded reports whether the proxy is handed each request, rather than asked for a tunnel.
func (p *Pool) Forwarded() bool { return p.Proxy != nil && !p.Proxy.isSOCKS() && !p.Encrypted() }

// Address is the origin's host and port.
func (p *Pool) Address() string { return net.JoinHostPort(p.Host, p.Port) }

// send makes one exchange. It repeats it only when a kept connection turns out
// to be dead before the provider can have had the whole request.
func (p *Pool) send(ctx context.Context, address *url.URL, r *Request) (*http.Response, error) {
	hangsUp := p.hangsUp.Load()
	now := time.Now().Unix()
	lastUsed := p.lastUsed.Swap(now)
	if isStale(lastUsed, now) || hangsUp {
		p.transport.CloseIdleConnections()
	}
	for replayed := false; ; replayed = true {
		var sent delivery
		request := r.signed(sent.watch(ctx), address)
		request.Close = hangsUp
		response, err := p.transport.RoundTrip(request)
		switch {
		case err == nil && response.StatusCode == http.StatusProxyAuthRequired && p.Forwarded():
			response.Body.Close()
			return nil, p.fail(StageProxy, refusalIn(response))
		case err == nil:
			p.hangsUp.Store(response.Header.Get("Server") == "llama.cpp")
			return response, nil
		case replayed || ctx.Err() != nil || !sent.missed(err):
			return nil, p.callFailed(err, request.Header)
		}
		// Whatever ended this connection has probably ended its neighbours.
		p.transport.CloseIdleConnections()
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
