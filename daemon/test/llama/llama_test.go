//go:build llama && unix

package llama

import (
	"errors"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

const shortQuestion = "What is the capital of France?"

func request(inbound llm.Protocol, question string, route ...string) fakeprovider.Request {
	return fakeprovider.Request{
		Protocol:     inbound,
		Model:        strings.Join(route, ","),
		Conversation: fakeprovider.Ask(question),
	}
}

func expectParis(
	t *testing.T,
	client fakeprovider.Client,
	request fakeprovider.Request,
	from string,
) *fakeprovider.Message {
	t.Helper()
	message, err := client.Send(t.Context(), request)
	if err != nil || !strings.Contains(message.Text, "Paris") || message.Header.Get("X-Belay-Target") != from {
		t.Fatalf("want Paris from %s, got %v\n%v\n%s", from, err, message.Header, message.Raw)
	}
	return message
}

func expectError(
	t *testing.T,
	client fakeprovider.Client,
	request fakeprovider.Request,
	status int,
	class llm.Class,
	words string,
) string {
	t.Helper()
	message, err := client.Send(t.Context(), request)
	failure, ok := errors.AsType[*fakeprovider.APIError](err)
	if !ok || failure.Status != status || !strings.Contains(failure.Message, words) ||
		message.Header.Get("X-Belay-Class") != string(class) {
		t.Fatalf("want a %d of class %s with %q, got %v\n%v", status, class, words, err, message.Header)
	}
	return message.Raw
}

func TestAConversationInEveryPairing(t *testing.T) {
	bed := testbed.New(t, nil)
	client := serve(bed, noRetries, map[string]string{"a": new(server).launch(t, bed, http.StatusOK).origin()}).Client()
	eachPairing(t, func(t *testing.T, inbound, outbound llm.Protocol) {
		only := target("a", outbound, "m")
		for _, whole := range []bool{false, true} {
			ask := request(inbound, shortQuestion, only)
			ask.Whole = whole
			first := expectParis(t, client, ask, only)
			if first.Usage.Prompt() < 20 || first.Usage.Output == 0 {
				t.Errorf("whole=%v: usage %+v", whole, first.Usage)
			}
			ask.Turns = append(ask.Turns, first.Turn, fakeprovider.Turn{Role: fakeprovider.User, Text: shortQuestion})
			if second := expectParis(t, client, ask, only); second.Usage.CacheRead < first.Usage.Prompt() {
				t.Errorf(
					"whole=%v: the second turn missed the server's prompt cache: %+v, then %+v",
					whole,
					first.Usage,
					second.Usage,
				)
			}
		}
	})
}

func TestTheFirstServerIsKilledInMidAnswer(t *testing.T) {
	bed := testbed.New(t, nil)
	first, second := &server{address: freeAddress(t), tokens: "48"}, (&server{tokens: "48"}).launch(t, bed, http.StatusOK)
	client := serve(bed, noRetries, map[string]string{"a": first.origin(), "b": second.origin()}).Client()
	reference, err := client.Send(t.Context(), request(llm.Chat, questions[1], target("b", llm.Chat, "turn")))
	if err != nil {
		t.Fatal(err)
	}
	// A model that repeats itself spends some of its limit on that.
	unbroken := reference.Text[:len(reference.Text)*2/3]
	eachPairing(t, func(t *testing.T, inbound, outbound llm.Protocol) {
		// The second server speaks another protocol, and gets a prefill in every third pairing.
		fallback, model := protocols[(slices.Index(protocols, outbound)+1)%len(protocols)], "turn"
		if inbound == outbound {
			model = "prefill"
		}
		first.launch(t, bed, http.StatusOK)
		doomed := target("a", outbound, "for-"+string(inbound))
		ask, delivered := request(inbound, questions[1], doomed, target("b", fallback, model)), ""
		ask.OnText = func(piece string) {
			if !first.Ended() {
				if delivered += piece; len(delivered) > 20 {
					first.Kill()
				}
			}
		}
		message, err := client.Send(t.Context(), ask)
		if err != nil {
			t.Fatalf("%v\n%s", err, message.Raw)
		}
		var cut rpc.Event
		testbed.Await(t, "the break to be journaled", func() bool {
			cut = lastFailure(t, bed)
			return cut.Target == doomed
		})
		t.Logf("%q + %q", message.Text[:cut.Delivered], message.Text[cut.Delivered:])
		if cut.Class != string(llm.ClassStreamCut) || !strings.HasPrefix(message.Text, unbroken) ||
			strings.Count(message.Text, delivered) != 1 {
			t.Errorf("after a %s, want %q once", cut.Class, unbroken)
		}
	})
}

func TestAContextOverflow(t *testing.T) {
	bed := testbed.New(t, nil)
	small, large := (&server{window: "256"}).launch(t, bed, http.StatusOK), new(server).launch(t, bed, http.StatusOK)
	client := serve(bed, nil, map[string]string{"small": small.origin(), "large": large.origin()}).Client()
	long := strings.Repeat("France is a country in Europe. ", 40) + shortQuestion
	markers := map[llm.Protocol]string{
		llm.Chat:      "context_length_exceeded",
		llm.Responses: "context_length_exceeded",
		llm.Anthropic: "prompt is too long",
	}
	eachPairing(t, func(t *testing.T, inbound, outbound llm.Protocol) {
		tight, roomy := target("small", outbound, "m"), target("large", outbound, "m")
		body := expectError(
			t,
			client,
			request(inbound, long, tight),
			http.StatusBadRequest,
			llm.ClassContextOverflow,
			"exceeds the available context size",
		)
		if !strings.Contains(body, markers[inbound]) {
			t.Errorf("no agent would compact on %s", body)
		}
		expectParis(t, client, request(inbound, long, tight, roomy), roomy)
	})
}

func TestAWrongKey(t *testing.T) {
	bed := testbed.New(t, nil)
	locked, open := (&server{key: "another-key"}).launch(t, bed, http.StatusOK), new(server).launch(t, bed, http.StatusOK)
	client := serve(bed, nil, map[string]string{"locked": locked.origin(), "open": open.origin()}).Client()
	eachPairing(t, func(t *testing.T, inbound, outbound llm.Protocol) {
		refusing, willing := target("locked", outbound, "m"), target("open", outbound, "m")
		expectError(
			t,
			client,
			request(inbound, shortQuestion, refusing),
			http.StatusUnauthorized,
			llm.ClassAuth,
			"Invalid API Key",
		)
		expectParis(t, client, request(inbound, shortQuestion, refusing, willing), willing)
	})
}

func TestAModelThatIsStillLoading(t *testing.T) {
	// A server stays in its loading state for as long as nobody writes to this pipe.
	pipe := filepath.Join(t.TempDir(), "model.gguf")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	bed := testbed.New(t, nil)
	slow := (&server{model: pipe}).launch(t, bed, http.StatusServiceUnavailable)
	origins := map[string]string{"slow": slow.origin(), "ready": new(server).launch(t, bed, http.StatusOK).origin()}
	client := serve(bed, map[string]any{"patience": "100ms", "maxDelay": "1s", "maxRetries": 60}, origins).Client()
	eachPairing(t, func(t *testing.T, inbound, outbound llm.Protocol) {
		ready := target("ready", outbound, "m")
		expectParis(t, client, request(inbound, shortQuestion, target("slow", outbound, "m"), ready), ready)
	})

	only, answered := target("slow", llm.Chat, "awaited"), make(chan error, 1)
	go func() {
		_, err := client.Send(t.Context(), request(llm.Chat, shortQuestion, only))
		answered <- err
	}()
	testbed.Await(t, "a refusal", func() bool { return lastFailure(t, bed).Target == only })
	if refusal := lastFailure(
		t,
		bed,
	); refusal.Status != http.StatusServiceUnavailable ||
		refusal.Message != "Loading model" {
		t.Errorf("the journal has %+v", refusal)
	}
	slow.Kill()
	slow.model = ""
	slow.launch(t, bed, http.StatusOK)
	if err := <-answered; err != nil {
		t.Errorf("a request with nowhere else to go did not wait for the model: %v", err)
	}
}
