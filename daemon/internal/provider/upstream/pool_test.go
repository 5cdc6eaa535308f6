package upstream

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay-llm/belay/daemon/internal/testutil/testnet"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

func TestConnectionFaults(t *testing.T) {
	client := newClient(t, nil)
	wantFault(t, client, post("https://gone.test/v1?key="+dummyKey), llm.ClassNetwork, "no host named gone.test")
	closed := testnet.ClosedAddress(t)
	wantFault(t, client, post("http://"+closed+"?key="+dummyKey), llm.ClassNetwork, closed, "connection refused")
	wantFault(t, client, post("https://"+testnet.Listen(t, func(c net.Conn) { c.Close() })), llm.ClassNetwork, "handshake")
	echo := testnet.Listen(t, func(c net.Conn) { _, _ = io.Copy(c, c) })
	wantFault(t, client, post("http://"+echo+"?key="+dummyKey), llm.ClassNetwork, "does not speak HTTP")

	mute := post("https://" + testnet.Listen(t, func(net.Conn) {}))
	mute.Provider.Timeouts.Connect = rpc.Duration(50 * time.Millisecond)
	wantFault(t, client, mute, llm.ClassTimeout, "within 50ms")
}

// answerOnce answers a connection's first request, and hands its second to then.
func answerOnce(t *testing.T, whole *atomic.Int32, then func(*http.Request)) string {
	return "http://" + testnet.Listen(t, func(conn net.Conn) {
		defer conn.Close()
		reader := bufio.NewReader(conn)
		first, err := http.ReadRequest(reader)
		if err != nil {
			return
		}
		_, _ = io.Copy(io.Discard, first.Body)
		whole.Add(1)
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
		if second, err := http.ReadRequest(reader); err == nil {
			then(second)
		}
	})
}

// keepConnection leaves one idle connection behind.
func keepConnection(t *testing.T, client *Client, request Request, whole *atomic.Int32) {
	wantBody(t, client, request, "ok")
	whole.Store(0)
}

func TestACallThatMayHaveArrivedIsNotReplayed(t *testing.T) {
	var whole atomic.Int32
	client := newClient(t, nil)
	request := post(answerOnce(t, &whole, func(r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		whole.Add(1)
	}))
	request.Forward = http.Header{"Idempotency-Key": {"would-allow-a-replay"}}
	keepConnection(t, client, request, &whole)
	wantFault(t, client, request, llm.ClassNetwork, "broke")
	if whole.Load() != 1 {
		t.Errorf("the provider got the request %d times", whole.Load())
	}
}

func TestAKeptConnectionThatDiesUnderTheRequestCostsNothing(t *testing.T) {
	var whole atomic.Int32
	client, request := newClient(t, nil), post(answerOnce(t, &whole, func(*http.Request) {}))
	keepConnection(t, client, request, &whole)
	request.Body = bytes.Repeat([]byte("x"), 32<<20)
	wantBody(t, client, request, "ok")
	if whole.Load() != 1 {
		t.Errorf("the provider got the request %d times", whole.Load())
	}
}

func TestConnectionsFromBeforeASleepAreNotUsed(t *testing.T) {
	var whole atomic.Int32
	client := newClient(t, nil)
	request := post(answerOnce(t, &whole, func(*http.Request) { t.Error("the old connection was used") }))
	keepConnection(t, client, request, &whole)
	pool, _ := client.Pool(request.Settings, request.Provider)
	pool.lastUsed.Add(-3600)
	wantBody(t, client, request, "ok")
}

// blackHole drops what is written once it is dead, as a VPN that went down does.
type blackHole struct {
	net.Conn
	dead *atomic.Bool
}

func (b blackHole) Write(p []byte) (int, error) {
	if b.dead.Load() {
		return len(p), nil
	}
	return b.Conn.Write(p)
}

// pipes is a listener in memory, since real sockets stall virtual time.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }

func TestPingsTellADeadConnectionFromASilentOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var dead atomic.Bool
		var http2 http.Protocols
		http2.SetUnencryptedHTTP2(true)
		listener := make(pipes)
		server := &http.Server{Protocols: &http2, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.(http.Flusher).Flush()
			time.Sleep(2 * time.Minute)
			fmt.Fprint(w, "x")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		})}
		go func() { _ = server.Serve(listener) }()
		defer server.Close()

		client, request := New(func(string) string { return "" }), post("http://"+host)
		pool, _ := client.Pool(request.Settings, request.Provider)
		pool.transport.Protocols = &http2
		pool.transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			listener <- blackHole{far, &dead}
			return near, nil
		}
		response, err := client.Do(t.Context(), request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if _, err := response.Body.Read(make([]byte, 1)); err != nil {
			t.Fatalf("a model that thought for two minutes was cut off: %v", err)
		}

		dead.Store(true)
		died := time.Now()
		_, err = io.ReadAll(response.Body)
		if failure := Fault(err); failure.Class != llm.ClassNetwork || !strings.Contains(failure.Message, "pings") {
			t.Errorf("fault = %s: %s", failure.Class, failure.Message)
		}
		if took := time.Since(died); took > 10*time.Second {
			t.Errorf("noticed after %s", took)
		}
	})
}
