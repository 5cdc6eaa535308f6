//go:build unix

package lifecycle

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/tidwall/gjson"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
	"github.com/belay-llm/belay/protocol/rpc"
)

func TestWindowsShareADaemonAndOneOfThemIsAlerted(t *testing.T) {
	limited := fakeprovider.New(fakeprovider.Sequence(fakeprovider.Refusal{Status: 429, RetryAfter: time.Hour}))
	bed := testbed.New(t, settings(t, limited, fakeprovider.New(fakeprovider.Sequence(answer))))
	first := openWindow(t, bed, bed.Command("stdio"), rpc.InitializeParams{Alerts: true})
	second := openWindow(t, bed, bed.Command("stdio"), rpc.InitializeParams{Alerts: true})
	call(t, second, rpc.Method[rpc.None, *rpc.None](rpc.WindowFocused), rpc.None{})
	for range 20 {
		call(t, first, rpc.ChatSend, hello)
	}
	testbed.Await(t, "every event", func() bool { return second.count(`"type":"done"`) == 20 })
	if first.count("belay/alert") != 0 || second.count("belay/alert") != 1 || second.count("$/progress") != 0 {
		t.Fatalf("%d and %d alerts", first.count("belay/alert"), second.count("belay/alert"))
	}
}

func TestClosingTheWindowThatStartedTheDaemonCutsNobody(t *testing.T) {
	provider := newGated(t)
	bed := testbed.New(t, settings(t, provider))
	window := openWindow(t, bed, bed.Command("stdio"), rpc.InitializeParams{})
	finish := provider.begin(t, window.hello.Gateway.URL)
	call(t, window, rpc.Shutdown, rpc.None{})
	if err := window.conn.Notify(t.Context(), string(rpc.Exit), nil); err != nil || window.Wait().Status != 0 {
		t.Fatal(err, window.Wait())
	}
	finish()
}

func TestAFrozenWindowHoldsUpNeitherRequestsNorTheExit(t *testing.T) {
	bed := testbed.New(t, settings(t, fakeprovider.New(fakeprovider.Sequence(answer))))
	daemon := bed.Serve()
	openWindow(t, bed, bed.Command("stdio"), rpc.InitializeParams{}).Signal(syscall.SIGSTOP)
	for range 800 { // more events than the socket and the queue hold together
		if _, err := ask(t, daemon.URL); err != nil {
			t.Fatal(err)
		}
	}
	if daemon.Signal(syscall.SIGTERM); daemon.Wait().Status != 0 {
		t.Fatal(daemon.Wait())
	}
}

func TestACancelRightBehindItsRequestIsNeverLost(t *testing.T) {
	bed := testbed.New(t, settings(t, fakeprovider.New(fakeprovider.Sequence(fakeprovider.Silence{}))))
	window := openWindow(t, bed, bed.Command("stdio"), rpc.InitializeParams{})
	for i := range 100 {
		id := jsonrpc2.ID{Str: fmt.Sprint("c", i), IsString: true}
		waiter, err := window.conn.DispatchCall(t.Context(), string(rpc.ChatSend), hello, jsonrpc2.PickID(id))
		if err = errors.Join(err, window.conn.Notify(t.Context(), string(rpc.CancelRequest), object{"id": id})); err != nil {
			t.Fatal(err)
		}
		reply, ok := errors.AsType[*jsonrpc2.Error](waiter.Wait(t.Context(), nil))
		if !ok || reply.Code != rpc.CodeCancelled {
			t.Fatalf("got %v", reply)
		}
	}
}

func TestWrongCallsGetTheirCodes(t *testing.T) {
	bed := testbed.New(t, object{})
	window := openWindow(t, bed, bed.Command("stdio"), rpc.InitializeParams{})
	for _, c := range []struct {
		method string
		params any
		code   int64
	}{
		{"no/such", nil, jsonrpc2.CodeMethodNotFound},
		{"chat/send", []int{1}, jsonrpc2.CodeInvalidParams},
		{"chat/send", object{"request": object{"model": "main"}}, jsonrpc2.CodeInvalidParams},
		{"chat/send", hello, rpc.CodeFailed},
		{"initialize", object{"protocolVersion": 2}, jsonrpc2.CodeInvalidParams},
	} {
		reply, ok := errors.AsType[*jsonrpc2.Error](window.conn.Call(t.Context(), c.method, c.params, nil))
		if !ok || reply.Code != c.code {
			t.Errorf("%+v: got %v", c, reply)
		}
	}
}

func TestChatShowsRetriesToPeopleAndToPipelines(t *testing.T) {
	cut := answer
	cut.Break = fakeprovider.Break{At: fakeprovider.InText, By: fakeprovider.CleanEnd}
	bed := testbed.New(
		t,
		settings(
			t,
			fakeprovider.New(
				fakeprovider.Sequence(cut, answer, cut, answer, fakeprovider.Refusal{Status: 401, Message: "Who are you?"}),
			),
		),
	)
	result := bed.Run("chat", "Hello.")
	if result.Stdout != answer.Text+"\n" || strings.Count(result.Stderr, "belay: ") != 2 {
		t.Fatal(result)
	}

	var kinds []string
	var text string
	for line := range strings.Lines(bed.Feed("Hello.", "chat", "-m", "a/m", "--output-format", "stream-json").Stdout) {
		if kinds = append(kinds, gjson.Get(line, "type").Str); gjson.Get(line, "type").Str == "text" {
			text += gjson.Get(line, "text").Str
		}
	}
	const story = "started calling text attempt retrying calling recovered text attempt done result"
	if got := strings.Join(slices.Compact(kinds), " "); got != story || text != answer.Text {
		t.Fatalf("got %s, and %q", got, text)
	}

	if result := bed.Run("chat", "Hello."); result.Status != 1 || !strings.Contains(result.Stderr, "a/m: Who are you?") {
		t.Fatal(result)
	}
}

func TestChatUsesItsOwnTerminalsKey(t *testing.T) {
	provider := fakeprovider.New(fakeprovider.Sequence(answer))
	all := settings(t, provider)
	all["providers"].(object)["a"].(object)["apiKeyEnv"] = "A_KEY"
	bed := testbed.New(t, all)
	for _, key := range []string{"sk-of-the-first-terminal", "sk-of-the-second-terminal"} {
		bed.Env["A_KEY"] = key
		if result := bed.Run("chat", "Hello."); result.Status != 0 || provider.Calls()[provider.Count()-1].Key != key {
			t.Fatal(result)
		}
	}
	delete(bed.Env, "A_KEY")
	result := bed.Run("chat", "Hello.")
	if result.Status != 1 || !strings.Contains(result.Stderr, "A_KEY") || provider.Count() != 2 {
		t.Fatal(result)
	}
}
