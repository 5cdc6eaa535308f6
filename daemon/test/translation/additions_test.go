package translation

import (
	"net/http"
	"strings"
	"testing"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
)

func TestWhatTranslationAddsIsSentUntilAHostRefusesIt(t *testing.T) {
	t.Parallel()
	const search = `"reasoning":{"effort":"high"},"tools":[{"type":"tool_search","execution":"client"}],"input":[
		{"role":"user","content":"Go."},{"type":"tool_search_call","call_id":"c","execution":"client","arguments":{}},
		{"type":"tool_search_output","call_id":"c","execution":"client","tools":[{"type":"function","name":"get"}]}]`
	const history = `"messages":[{"role":"user","content":"a"},{"role":"assistant","content":"b"},{"role":"user","content":"c"}]`
	const claude = "sim-anthropic/claude-opus-5-6"
	for _, test := range []struct{ route, fields, added, refusal string }{
		{claude, search, "inline-tools", "Unexpected value(s) `inline-tools-2026-09-15` for the `anthropic-beta` header."},
		{claude, search, "inline-tools", "invalid beta flag"},
		{claude, search, "tool_addition", "messages.3.content.0: Input tag 'tool_addition' found using 'type' does not match"},
		{claude, search, "block_binding", "thinking.adaptive.block_binding: Extra inputs are not permitted"},
		{claude, search, `"display"`, "thinking.adaptive.display: Extra inputs are not permitted"},
		{targetOf(responses), history, `"phase"`, "Unknown parameter: 'input[1].phase'."},
	} {
		t.Run(test.refusal, func(t *testing.T) {
			t.Parallel()
			r := serve(t, func(call *fakeprovider.Call) fakeprovider.Step {
				if strings.Contains(call.Header.Get("Anthropic-Beta")+call.Get("@this").Raw, test.added) {
					return fakeprovider.Refusal{Status: http.StatusBadRequest, Message: test.refusal}
				}
				return fakeprovider.Answer{Text: "Done."}
			})
			from := responses
			if test.fields == history {
				from = chat
			}
			for _, want := range []int{2, 1} {
				status, reply, calls := r.post(t, from, test.route, test.fields)
				if status != http.StatusOK || len(calls) != want {
					t.Fatalf("status %d after %d calls, want %d: %s\n%q", status, len(calls), want, reply.Raw, r.provider.Rejections())
				}
				if thinking := calls[want-1].Get("thinking.type").Str; test.route == claude && thinking != "adaptive" {
					t.Errorf("thinking became %q", thinking)
				}
			}
		})
	}
}
