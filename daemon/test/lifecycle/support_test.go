//go:build unix

// Package lifecycle tests the real binary as editors, terminals and signals meet it.
package lifecycle

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

type object = map[string]any

var answer = fakeprovider.Answer{
	Text: "The daemon outlives its windows, and a stream outlives the daemon that began it.",
}

// settings has the route "main" over providers named a, b and so on.
func settings(t *testing.T, providers ...http.Handler) object {
	named, route := object{}, []string{}
	for i, provider := range providers {
		name := string(rune('a' + i))
		named[name], route = object{"protocol": llm.Chat, "baseUrl": testbed.Listen(t, provider)}, append(route, name+"/m")
	}
	return object{"providers": named, "routes": object{"main": route}, "retry": object{"baseDelay": "10ms"}}
}

func ask(t *testing.T, url string) (*fakeprovider.Message, error) {
	client := fakeprovider.Client{URL: url, Token: testbed.Token, Transport: &http.Transport{DisableKeepAlives: true}}
	return client.Send(
		t.Context(),
		fakeprovider.Request{Protocol: llm.Chat, Model: "main", Conversation: fakeprovider.Ask("Hello.")},
	)
}

// gated is a provider whose first call waits until the test lets it go.
type gated struct {
	*fakeprovider.Provider
	open func()
}

func newGated(t *testing.T) gated {
	gate := make(chan struct{})
	return gated{open: func() { close(gate) }, Provider: fakeprovider.New(func(call *fakeprovider.Call) fakeprovider.Step {
		if call.Number == 1 {
			select {
			case <-gate:
			case <-t.Context().Done():
			}
		}
		return answer
	})}
}

// begin starts a request, and returns once the provider has it. finish lets it go, and checks its answer.
func (g gated) begin(t *testing.T, url string) (finish func()) {
	ended := make(chan error, 1)
	go func() {
		got, err := ask(t, url)
		if err == nil && got.Text != answer.Text {
			err = errors.New("got " + got.Text)
		}
		ended <- err
	}()
	testbed.Await(t, "the first call", func() bool { return g.Count() == 1 })
	return func() {
		t.Helper()
		g.open()
		if err := <-ended; err != nil {
			t.Fatal(err)
		}
	}
}

// window is an editor on `belay stdio`. It uses jsonrpc2's own codec, not the daemon's.
type window struct {
	*testbed.Process
	conn  *jsonrpc2.Conn
	hello rpc.InitializeResult

	mu    sync.Mutex
	heard strings.Builder
}

func openWindow(t *testing.T, bed *testbed.Bed, cmd *exec.Cmd, params rpc.InitializeParams) *window {
	t.Helper()
	input, _ := cmd.StdinPipe()
	output, writer := io.Pipe()
	cmd.Stdout = writer
	w := &window{Process: bed.Start(cmd)}
	transport := struct {
		io.Reader
		io.WriteCloser
	}{output, input}
	w.conn = jsonrpc2.NewConn(t.Context(), jsonrpc2.NewBufferedStream(transport, jsonrpc2.VSCodeObjectCodec{}), w)
	t.Cleanup(func() { _ = output.Close() })
	params.ProtocolVersion = rpc.ProtocolVersion
	w.hello = call(t, w, rpc.Initialize, params)
	return w
}

func (w *window) Handle(_ context.Context, _ *jsonrpc2.Conn, message *jsonrpc2.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.heard.WriteString(message.Method + " " + string(*message.Params) + "\n")
}

// count is how often the words occur in the notifications so far.
func (w *window) count(words string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Count(w.heard.String(), words)
}

func (w *window) await(t *testing.T, words string) {
	t.Helper()
	testbed.Await(t, words, func() bool { return w.count(words) > 0 })
}

func call[P, R any](t *testing.T, w *window, method rpc.Method[P, R], params P) (result R) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
	defer cancel()
	if err := w.conn.Call(ctx, string(method), params, &result); err != nil {
		t.Fatalf("%s: %v\n%s", method, err, w.Stderr())
	}
	return result
}

var hello = rpc.ChatParams{
	Token:   json.RawMessage("1"),
	Request: json.RawMessage(`{"model":"main","messages":[{"role":"user","content":"Hello."}]}`),
}
