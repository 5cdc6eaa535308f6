package translation

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
)

// geminiPart is one call's share of an answer. With a token, more is to come.
func geminiPart(call *fakeprovider.Call, part, token string) fakeprovider.Reply {
	end := `"finishReason":"STOP"`
	if token != "" {
		end = fmt.Sprintf(`"finishReason":"CONTINUATION","continuationToken":%q`, token)
	}
	body := `{"candidates":[{"content":{"role":"model","parts":[` + part + `]},` + end + `}],` +
		`"usageMetadata":{"promptTokenCount":100,"candidatesTokenCount":10}}`
	if call.Stream {
		return fakeprovider.Reply{Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: "data: " + body + "\n\n"}
	}
	return fakeprovider.Reply{Body: body}
}

func TestGeminisLongAnswerIsFollowedToItsEnd(t *testing.T) {
	t.Parallel()
	r := serve(t, func(call *fakeprovider.Call) fakeprovider.Step {
		switch call.Get("continuationToken").Str {
		case "":
			return geminiPart(call, `{"text":"One, "}`, "MQ==")
		case "MQ==":
			return geminiPart(call, `{"text":"two."},{"functionCall":{"name":"run","args":{}}}`, "Mg==")
		}
		return geminiPart(call, "", "")
	})
	conversation := fakeprovider.Ask("Count.", fakeprovider.Tool{Name: "run"})
	for _, from := range inbounds {
		for _, whole := range []bool{false, true} {
			request := fakeprovider.Request{Protocol: from, Model: targetOf(gemini), Conversation: conversation, Whole: whole}
			message, err := r.Client().Send(t.Context(), request)
			if err != nil || message.Text != "One, two." || len(message.ToolCalls) != 1 {
				t.Fatalf("%s got %+v (%v)", from, message, err)
			}
		}
	}
	status, reply, calls := r.post(t, messages, targetOf(gemini), `"tools":[{"name":"run"}]`)
	if status != http.StatusOK || len(calls) != 3 || calls[2].Get("contents").Raw != calls[0].Get("contents").Raw {
		t.Fatalf("status %d after %d calls", status, len(calls))
	}
	expect(t, reply, `
		stop_reason → "tool_use"
		usage.input_tokens → 100
		usage.output_tokens → 30`)
	if log := r.bed.Run("log", "--json").Stdout; !strings.Contains(log, `"input":300`) {
		t.Errorf("the three prompts were not all counted:\n%s", log)
	}
}

func TestAContinuationThatGoesNowhereEndsAsCutShort(t *testing.T) {
	t.Parallel()
	r := serve(t, func(call *fakeprovider.Call) fakeprovider.Step { return geminiPart(call, `{"text":"More."}`, "MQ==") })
	_, reply, calls := r.post(t, chat, targetOf(gemini), `"n":1`)
	if finish := reply.Get("choices.0.finish_reason").Str; finish != "length" || len(calls) != 2 {
		t.Errorf("ended with %q after %d calls", finish, len(calls))
	}
}
