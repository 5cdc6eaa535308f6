package doctor

import (
	"crypto/tls"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/belay-llm/belay/daemon/internal/testutil/testnet"
	"github.com/belay-llm/belay/protocol/rpc"
)

func TestDNSAndTCP(t *testing.T) {
	at(t, "https://mistyped.test/v1").examine().fails("dns", "no host named mistyped.test", "providers.relay.baseUrl")
	closed := testnet.ClosedAddress(t)
	at(t, "http://"+closed).calling("ollama", "coder").examine().fails("tcp", "connection refused", "Start Ollama")
	at(t, "https://"+testnet.Named(closed, host)).calling("anthropic", "coder").examine().
		has("dns", rpc.CheckOK, "127.0.0.1").fails("tcp", "firewall", "https://status.claude.com")
	at(t, testnet.Named(testnet.Serve(t, healthy()).URL, host)).examine().warns("tls", "unencrypted")
}

func TestTheGatewayItselfIsNoProvider(t *testing.T) {
	gateway := testnet.Serve(t, healthy()).URL
	for _, alias := range []string{"localhost", host} {
		d := at(t, testnet.Named(gateway, alias)).doctor()
		d.Prober.Client.SetSelf(gateway)
		runDoctor(t, d, "relay/coder").fails("tcp", "own gateway")
	}
}

func TestCertificates(t *testing.T) {
	authority, day := testnet.NewAuthority(t, "Example Corp Inspection CA"), 24*time.Hour
	under := func(certificate tls.Certificate) *machine {
		return at(t, testnet.Named(testnet.ServeTLS(t, certificate, healthy()).URL, host))
	}
	trusting := func(m *machine, file string) findings {
		m.settings["network"] = object{"caFile": file}
		return m.examine()
	}
	valid := authority.Issue(host)

	under(valid).examine().fails("tls", "unknown authority", "Example Corp Inspection CA", "network.caFile")
	under(valid).
		withEnv("NODE_EXTRA_CA_CERTS", authority.File+".gone").
		examine().
		fails("tls", "NODE_EXTRA_CA_CERTS (", "does not exist")
	under(valid).
		withEnv("NODE_EXTRA_CA_CERTS", authority.File).
		examine().
		allWell().
		has("tls", rpc.CheckOK, "h2", "through NODE_EXTRA_CA_CERTS")
	trusting(under(valid), authority.File).allWell().has("tls", rpc.CheckOK, "through network.caFile")
	trusting(under(valid), authority.File+".gone").fails("tls", "network.caFile", "does not exist")

	trusting(under(authority.IssueBetween(host, time.Now().Add(-9*day), time.Now().Add(-day))), authority.File).
		fails("tls", "expired on", "clock says", "renew")
	trusting(under(authority.IssueBetween(host, time.Now().Add(day), time.Now().Add(9*day))), authority.File).
		fails("tls", "not valid until", "clock says", "behind")
	trusting(under(authority.Issue("portal.test")), authority.File).fails("tls", "another host, portal.test")
}

func TestTheWrongScheme(t *testing.T) {
	at(t, "https://"+testnet.Serve(t, healthy()).Listener.Addr().String()).
		examine().
		fails("tls", "does not speak TLS", "http://")
	at(t, "https://"+testnet.Listen(t, func(net.Conn) {})).with("timeouts", object{"connect": "300ms"}).examine().
		fails("tls", "within 300ms")
}

func TestProxies(t *testing.T) {
	// Only the proxy knows this name.
	const outside = "outside.test"
	authority := testnet.NewAuthority(t, "Example Corp Inspection CA")
	provider := testnet.Named(testnet.ServeTLS(t, authority.Issue(outside), healthy()).URL, outside)
	through := func(proxy string) *machine {
		return at(t, provider).withEnv("HTTPS_PROXY", proxy).withEnv("NODE_EXTRA_CA_CERTS", authority.File)
	}
	guarded := testnet.Serve(t, &testnet.Proxy{Login: "me:hunter2", Scheme: `Basic realm="corp"`}).URL
	login := func(as string) string { return strings.Replace(guarded, "://", "://"+as+"@", 1) }

	through(login("me:hunter2")).examine().allWell().has("proxy", rpc.CheckOK, "HTTPS_PROXY", "tunnel")
	through(login("me:hunter2")).withEnv("NODE_EXTRA_CA_CERTS", "").examine().fails("tls", "inspects TLS", "Example Corp")
	through(guarded).examine().fails("proxy", "407", "user:password@")
	through(login("you:hunter2")).examine().fails("proxy", "rejected its user and password")
	through(testnet.Serve(t, &testnet.Proxy{Login: "me:x", Scheme: "Negotiate, NTLM"}).URL).
		examine().
		fails("proxy", "negotiate and ntlm")
	through(testnet.Serve(t, &testnet.Proxy{Refuse: 403}).URL).examine().fails("proxy", "does not allow", "NO_PROXY")
	through("http://me:hunter2@"+testnet.ClosedAddress(t)).examine().fails("proxy", "connection refused", "HTTPS_PROXY")
	through("http://me:hunter2@gone.test:8080").examine().fails("dns", "gone.test", "proxy's name")
	through("http://me:hunter2#@proxy.test").examine().fails("proxy", "not a proxy's URL")
	through(guarded).withEnv("NO_PROXY", outside).examine().fails("dns", outside)

	plain := testnet.Named(testnet.Serve(t, healthy()).URL, outside)
	at(t, plain).withEnv("HTTP_PROXY", guarded).examine().fails("proxy", "407")
	at(t, plain).
		withEnv("HTTP_PROXY", login("me:hunter2")).
		examine().
		lacks(rpc.CheckFail).
		has("proxy", rpc.CheckOK, "passes requests on")
}
