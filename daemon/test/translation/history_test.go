package translation

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/protocol/llm"
)

// tour changes from each vendor to each other once, and stays with each once.
var tour = []llm.Protocol{
	chat,
	chat,
	responses,
	chat,
	messages,
	chat,
	gemini,
	responses,
	responses,
	messages,
	responses,
	gemini,
	messages,
	messages,
	gemini,
	gemini,
	chat,
}

// cacheMark moves along from turn to turn, and is no part of what is cached.
var cacheMark = regexp.MustCompile(`,"cache_control":\{[^}]*\}`)

// prompt is a call's tools, system prompt and history, left open for more.
func prompt(call *fakeprovider.Call) string {
	text := call.Get("[tools,system,instructions,systemInstruction,messages,input,contents]").Raw
	return strings.TrimSuffix(cacheMark.ReplaceAllString(text, ""), "]]")
}

func TestAToolLoopToursTheVendors(t *testing.T) {
	r := start(t)
	for _, from := range inbounds {
		t.Run(string(from), func(t *testing.T) {
			conversation := fakeprovider.Ask("Read everything.", fakeprovider.Tool{Name: "read"}, fakeprovider.Tool{Name: "run"})
			conversation.System = "Be brief."
			previous := map[llm.Protocol]string{}
			for step, to := range tour {
				r.willAnswer(fakeprovider.Answer{
					Thinking: fmt.Sprint("Thought ", step), Text: fmt.Sprint("Step ", step),
					ToolCalls: []fakeprovider.ToolCall{{Name: "read", Arguments: fmt.Sprintf(`{"step":%d}`, step)}, {Name: "run"}},
				})
				before := r.provider.Count()
				message, err := r.Client().
					Send(t.Context(), fakeprovider.Request{Protocol: from, Model: targetOf(to), Conversation: conversation, Whole: step%2 == 1})
				calls := r.provider.Calls()[before:]
				if err != nil || len(calls) != 1 || len(calls[0].Results()) != 2*step {
					t.Fatalf("step %d, on %s, took %d calls: %v\n%q", step, to, len(calls), err, r.provider.Rejections())
				}
				if !strings.HasPrefix(prompt(calls[0]), previous[to]) {
					t.Fatalf("step %d would miss the prompt cache of %s:\n%s\n%s", step, to, previous[to], prompt(calls[0]))
				}
				previous[to] = prompt(calls[0])
				expectOwnSignatures(t, from, calls[0], tour[:step])

				results := fakeprovider.Turn{Role: fakeprovider.User}
				for _, call := range message.ToolCalls {
					results.Results = append(results.Results, fakeprovider.ToolResult{CallID: call.ID, Text: "ok"})
				}
				conversation.Turns = append(conversation.Turns, message.Turn, results)
			}
		})
	}
}

// expectOwnSignatures checks that a vendor gets back all that it signed. The provider itself refuses any other's.
func expectOwnSignatures(t *testing.T, from llm.Protocol, call *fakeprovider.Call, earlier []llm.Protocol) {
	t.Helper()
	for step, author := range earlier {
		signed := len(call.Turns[2*step+1].Thoughts) > 0
		switch {
		case call.Protocol == gemini:
			signature := call.Get(fmt.Sprintf("contents.%d.parts.#(functionCall).thoughtSignature", 2*step+1)).Str
			signed = signature != "" && signature != "skip_thought_signature_validator"
		case call.Protocol == chat, from == chat: // Chat has no place for a signature of thinking
			continue
		}
		if signed != (author == call.Protocol) {
			t.Errorf("step %d was made by %s, and for %s signed is %v", step, author, call.Protocol, signed)
		}
	}
}
