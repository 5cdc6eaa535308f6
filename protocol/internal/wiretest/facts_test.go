package wiretest_test

import (
	"strings"
	"testing"

	"github.com/belay-llm/belay/protocol/anthropic"
	"github.com/belay-llm/belay/protocol/chat"
	"github.com/belay-llm/belay/protocol/internal/wiretest"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/responses"
)

func TestACallKnowsWhetherItEndsInToolResults(t *testing.T) {
	forms := map[llm.Inbound]struct{ list, call, result, text string }{
		chat.Format{}: {"messages", `{"role":"assistant","tool_calls":[{"id":"c","function":{"name":"f"}}]}`,
			`{"role":"tool","tool_call_id":"c","content":"ok"}`, "text"},
		responses.Format{}: {"input", `{"type":"function_call","call_id":"c","name":"f"}`,
			`{"type":"function_call_output","call_id":"c","output":"ok"}`, "input_text"},
		anthropic.Format{}: {"messages", `{"role":"assistant","content":[{"type":"tool_use","id":"c","name":"f"}]}`,
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":"ok"}]}`, "text"},
	}
	for format, form := range forms {
		turns := strings.NewReplacer(
			"user", `{"role":"user","content":"Go on."}`,
			"wrapped", `{"role":"user","content":"<user_input>Stop.</user_input>"}`,
			"answer", `{"role":"assistant","content":"Done."}`,
			"system", `{"role":"system","content":"Linux."}`,
			"note", `{"role":"user","content":[{"type":"`+form.text+`","text":"\n\u003csystem-reminder>a</system-reminder>"}]}`,
			"call", form.call, "result", form.result, " ", ",",
		)
		for story, want := range map[string]bool{
			"user":                              false,
			"note":                              false,
			"user call result":                  true,
			"user call result note system":      true,
			"user call result user call result": true,
			"user call result answer":           false,
			"user call result answer note":      false,
			"user call result note user":        false,
			"user call result wrapped":          false,
		} {
			body := `{"model":"m","max_tokens":1,"` + form.list + `":[` + turns.Replace(story) + `]}`
			if got := wiretest.Parse(t, format, body).EndsInToolResults; got != want {
				t.Errorf("%T, %s: got %v", format, story, got)
			}
		}
	}
}

func TestACallKnowsWhetherItAsksForThinking(t *testing.T) {
	for format, cases := range map[llm.Inbound]map[string]bool{
		chat.Format{}: {
			`"n":1`: false, `"reasoning_effort":"none"`: false, `"thinking":{"type":"disabled"}`: false,
			`"reasoning_effort":"low"`: true, `"reasoning":{"max_tokens":9}`: true, `"enable_thinking":true`: true,
		},
		responses.Format{}: {
			`"reasoning":null`: false, `"reasoning":{"effort":"none","summary":"auto"}`: false,
			`"reasoning":{"effort":"low"}`: true, `"reasoning":{"summary":"auto"}`: true,
			`"input":[{"type":"configuration_update","reasoning":{"effort":"high"}}]`: true,
		},
		anthropic.Format{}: {
			`"top_k":1`: false, `"thinking":{"type":"disabled"},"output_config":{"effort":"low"}`: false,
			`"thinking":{"type":"adaptive"}`: true, `"output_config":{"effort":"low"}`: true,
		},
	} {
		for fields, want := range cases {
			body := `{"model":"m","max_tokens":1,"input":"Hi","messages":[{"role":"user","content":"Hi"}],` + fields + `}`
			if got := wiretest.Parse(t, format, body).AsksForThinking; got != want {
				t.Errorf("%T, %s: got %v", format, fields, got)
			}
		}
	}
}

func TestACacheKeyGoesToOpenAIsProtocolsUnlessItWasRefused(t *testing.T) {
	request := &llm.Request{Messages: []llm.Message{wiretest.Say(llm.User, "Hi")}}
	for format, key := range map[llm.Outbound]string{chat.Format{}: `"k"`, responses.Format{}: `"k"`, anthropic.Format{}: ""} {
		for _, test := range []struct {
			plan llm.Plan
			want string
		}{
			{llm.Plan{CacheKey: "k"}, key},
			{llm.Plan{}, ""},
			{llm.Plan{CacheKey: "k", Rules: llm.Rules{Drop: []string{"prompt_cache_key"}}}, ""},
		} {
			out, _ := format.Translate(request, test.plan)
			wiretest.Want{"prompt_cache_key": test.want}.Check(t, out.Body)
		}
	}
}
