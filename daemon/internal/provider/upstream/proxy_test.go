package upstream

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/belay-llm/belay/daemon/internal/testutil/testnet"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

func TestWhichProxy(t *testing.T) {
	type env = map[string]string
	both := env{"HTTPS_PROXY": "secure.test:1", "HTTP_PROXY": "http://plain.test"}
	for _, test := range []struct {
		name, origin, setting string
		editor                rpc.EditorProxy
		env                   env
		want                  string
	}{
		{name: "none", origin: "https://a.test"},
		{name: "https", origin: "https://a.test", env: both, want: "secure.test:1"},
		{name: "http", origin: "http://a.test", env: both, want: "plain.test:80"},
		{name: "lower case", origin: "https://a.test", env: env{"https_proxy": "low.test:2"}, want: "low.test:2"},
		{name: "all", origin: "https://a.test", env: env{"ALL_PROXY": "socks5://all.test"}, want: "all.test:1080"},
		{name: "editor", origin: "https://a.test", env: both, editor: rpc.EditorProxy{URL: "http://editor.test:3"}, want: "editor.test:3"},
		{name: "setting", origin: "https://a.test", env: both, editor: rpc.EditorProxy{URL: "editor.test:3"}, setting: "https://set.test", want: "set.test:443"},
		{name: "NO_PROXY", origin: "https://llm.corp.test", setting: "set.test:4", env: env{"NO_PROXY": "x.test, .corp.test"}},
		{name: "NO_PROXY of another", origin: "https://notcorp.test", setting: "set.test:4", env: env{"NO_PROXY": "corp.test"}, want: "set.test:4"},
		{name: "NO_PROXY range", origin: "http://192.0.2.7", setting: "set.test:4", env: env{"no_proxy": "192.0.2.0/24"}},
		{name: "editor's noProxy", origin: "https://llm.corp.test", editor: rpc.EditorProxy{URL: "editor.test:3", NoProxy: []string{"*.corp.test"}}},
		{name: "loopback", origin: "http://[::1]:11434", setting: "set.test:4"},
		{name: "localhost", origin: "http://llm.localhost", setting: "set.test:4"},
	} {
		request := post(test.origin)
		request.Settings.Settings.Network.Proxy, request.Settings.EditorProxy = test.setting, test.editor
		pool, err := newClient(t, test.env).Pool(request.Settings, request.Provider)
		if err != nil {
			t.Fatal(test.name, err)
		}
		got := ""
		if pool.Proxy != nil {
			got = pool.Proxy.Address()
		}
		if got != test.want {
			t.Errorf("%s: proxy = %q, want %q", test.name, got, test.want)
		}
	}
}

func withLogin(address, login string) string {
	return strings.Replace(address, "://", "://"+login+"@", 1)
}

func TestCallsThroughAProxy(t *testing.T) {
	// Only the proxy knows this name, as on a network without outside DNS.
	const outside = "outside.test"
	authority, proxy := testnet.NewAuthority(t, "Test CA"), &testnet.Proxy{Login: "me:hunter2@", Scheme: "Basic"}
	secure := testnet.Named(testnet.ServeTLS(t, authority.Issue(outside), hello).URL, outside)
	plain := testnet.Named(testnet.Serve(t, hello).URL, outside)
	for _, address := range []string{testnet.Serve(t, proxy).URL, testnet.ServeTLS(t, authority.Issue("127.0.0.1"), proxy).URL} {
		address = withLogin(address, "me:hunter2%40")
		client := newClient(
			t,
			map[string]string{"HTTPS_PROXY": address, "HTTP_PROXY": address, extraCertsVariable: authority.File},
		)
		wantBody(t, client, post(secure), "hello over HTTP/2.0")
		wantBody(t, client, post(secure), "hello over HTTP/2.0")
		wantBody(t, client, post(plain), "hello over HTTP/1.1")
		if served := proxy.Served.Swap(0); served != 2 {
			t.Errorf("the proxy served %d, want one tunnel and one request", served)
		}
	}
}

func TestCallsThroughSOCKS(t *testing.T) {
	server := testnet.Serve(t, hello)
	proxy := testnet.Listen(t, func(near net.Conn) {
		read := func(n int) []byte {
			data := make([]byte, n)
			_, _ = io.ReadFull(near, data)
			return data
		}
		read(int(read(2)[1]))
		_, _ = near.Write([]byte{5, 0})
		if name := string(read(int(read(5)[4]))); name != "outside.test" {
			t.Errorf("the proxy was asked for %q", name)
			near.Close()
			return
		}
		far, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", binary.BigEndian.Uint16(read(2))))
		if err == nil {
			_, _ = near.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
			testnet.Join(near, far)
		}
	})
	client := newClient(t, map[string]string{"ALL_PROXY": "socks5://" + proxy})
	wantBody(t, client, post(testnet.Named(server.URL, "outside.test")), "hello over HTTP/1.1")
}

func TestProxyFaults(t *testing.T) {
	guarded := testnet.Serve(t, &testnet.Proxy{Login: "me:other", Scheme: "Basic"}).URL
	for _, test := range []struct {
		proxy, scheme string
		class         llm.Class
		words         string
	}{
		{guarded, "https", llm.ClassAuth, "wants a user and password"},
		{withLogin(guarded, "me:hunter2"), "https", llm.ClassAuth, "rejected its user and password"},
		{withLogin(guarded, "me:hunter2"), "http", llm.ClassAuth, "407"},
		{testnet.Serve(t, &testnet.Proxy{Refuse: 403}).URL, "https", llm.ClassConfig, "does not allow connections to " + host},
		{testnet.Serve(t, &testnet.Proxy{Refuse: 503}).URL, "https", llm.ClassNetwork, "could not reach " + host},
		{"http://me:hunter2@" + testnet.ClosedAddress(t), "https", llm.ClassNetwork, "connection refused"},
		{"http://me:hunter2@gone.test:8080", "http", llm.ClassNetwork, "no host named gone.test"},
		{"http://me:hunter2@" + testnet.Listen(t, func(net.Conn) {}), "https", llm.ClassTimeout, "within 50ms"},
		{"http://me:hunter2#x@proxy.test", "https", llm.ClassConfig, "percent-encoded"},
		{"http://me:12/hunter2@proxy.test", "https", llm.ClassConfig, "percent-encoded"},
		{"ftp://me:hunter2@proxy.test", "https", llm.ClassConfig, "cannot use"},
	} {
		request := post(test.scheme + "://" + host)
		request.Settings.Settings.Network.Proxy = test.proxy
		if test.class == llm.ClassTimeout {
			request.Provider.Timeouts.Connect = rpc.Duration(50 * time.Millisecond)
		}
		wantFault(t, newClient(t, nil), request, test.class, test.words, "network.proxy")
	}
}
