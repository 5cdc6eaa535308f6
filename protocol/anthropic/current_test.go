package anthropic_test

import (
	"slices"
	"testing"

	"github.com/belay-llm/belay/protocol/internal/wiretest"
	"github.com/belay-llm/belay/protocol/llm"
)

const (
	opus47 = llm.LevelThinking
	opus56 = llm.LevelThinking | llm.AlwaysThinks | llm.BindsThinking
)

func TestTranslationAsksToSeeThinkingAndToDropWhatNoLongerFits(t *testing.T) {
	const shown, bound = `"display":"summarized"`, `"block_binding":{"prefix_mismatch_behavior":"drop_block"}`
	for _, test := range []struct {
		effort         llm.Effort
		rules          llm.Rules
		thinking, beta string
	}{
		{"", llm.Rules{Quirks: opus47}, "", ""},
		{"high", llm.Rules{Quirks: opus47}, `{"type":"adaptive",` + shown + `}`, ""},
		{"none", llm.Rules{Quirks: opus47 | llm.BindsThinking}, `{"type":"disabled"}`, ""},
		{"", llm.Rules{Quirks: opus56}, `{"type":"adaptive",` + shown + "," + bound + `}`, "thinking-binding-controls-2026-08-01"},
		{"none", llm.Rules{Quirks: opus56}, `{"type":"adaptive",` + shown + "," + bound + `}`, "thinking-binding-controls-2026-08-01"},
		{"high", llm.Rules{Quirks: opus56, Drop: []string{"thinking.display", "thinking.block_binding"}}, `{"type":"adaptive"}`, ""},
	} {
		out, _ := format.Translate(&llm.Request{Effort: test.effort}, llm.Plan{Model: "m", Rules: test.rules})
		want{"thinking": test.thinking}.Check(t, out.Body)
		if beta := out.Header.Get("Anthropic-Beta"); beta != test.beta {
			t.Errorf("%+v: the betas are %q", test, beta)
		}
	}
}

func TestToolsThatASearchFoundLeaveThePrefixAsItWas(t *testing.T) {
	request := &llm.Request{
		Tools: []llm.Tool{{Name: "search"}, {Name: "get", FoundBy: "c1"}, {Name: "stray", FoundBy: "compacted"}},
		Messages: []llm.Message{
			wiretest.Say(llm.User, "go"), wiretest.Call("c1", "search", "{}"), wiretest.Result("c1"),
			wiretest.Say(llm.User, "and then"), wiretest.Call("c2", "get", "{}"), wiretest.Result("c2"),
		},
	}
	out, _ := format.Translate(request, llm.Plan{Model: "m", Rules: llm.Rules{Quirks: opus56}})
	want{
		"tools.#.name":    `["search","stray"]`,
		"messages.#.role": `["user","assistant","user","system","assistant","user"]`,
		"messages.3.content": `[{"type":"tool_addition","tool":{"type":"tool_definition",` +
			`"definition":{"name":"get","input_schema":{"type":"object","properties":{}}}}}]`,
	}.Check(t, out.Body)
	if betas := out.Header.Get("Anthropic-Beta"); betas != "thinking-binding-controls-2026-08-01,inline-tools-2026-09-15" {
		t.Errorf("the betas are %q", betas)
	}
	for _, rules := range []llm.Rules{{}, {Quirks: opus56 | llm.NoInlineSystem}, {Quirks: opus56, Drop: []string{"tool_addition"}}} {
		out, _ = format.Translate(request, llm.Plan{Model: "m", Rules: rules})
		want{"tools.#.name": `["search","get","stray"]`, "messages.#": "5"}.Check(t, out.Body)
	}
}

func TestASystemMessageKeepsItsPlaceWhenATurnIsEmptied(t *testing.T) {
	const system, answer = `,{"role":"system","content":"S"}`, `,{"role":"assistant","content":"A"}`
	foreign := "," + assistant(`{"type":"thinking","thinking":"hm","signature":"belay1:gemini:X"}`)
	blank := "," + user(`{"type":"text","text":" "}`)
	for messages, roles := range map[string]string{
		hello + system + foreign + "," + hello:    `["user","system","assistant","user"]`,
		hello + answer + blank + system:           `["user","assistant","user","system"]`,
		hello + system + foreign + blank + system: `["user","system","assistant","user","system"]`,
		hello + system + foreign + answer:         `["user","system","assistant"]`,
		hello + foreign + "," + hello + system:    `["user","user","system"]`,
	} {
		out, _ := format.Relay(wiretest.Parse(t, format, request(messages)), llm.Plan{Model: "m"})
		want{"messages.#.role": roles}.Check(t, out.Body)
	}
}

func TestWarmingTheCacheAsksNoOtherProviderForAnAnswer(t *testing.T) {
	call := wiretest.Parse(t, format, `{"model":"m","max_tokens":0,"messages":[`+hello+`]}`)
	if neutral, _ := format.Neutral(call); neutral.MaxOutput != 1 {
		t.Errorf("the limit is %d", neutral.MaxOutput)
	}
	out, _ := format.Relay(call, llm.Plan{Model: "m"})
	want{"max_tokens": "0"}.Check(t, out.Body)
}

func TestATimeOutThatCanBeResumedIsAPauseAndEveryIterationCounts(t *testing.T) {
	const end = `"stop_reason":"server_timeout","stop_details":{"resumption":{"type":"available","token":"T"}}`
	const usage = `"usage":{"input_tokens":10,"output_tokens":5,"iterations":[` +
		`{"type":"compaction","input_tokens":180000,"cache_read_input_tokens":7,"output_tokens":3000},` +
		`{"type":"message","input_tokens":10,"output_tokens":5}]}`
	const delta = `{"type":"message_delta","delta":{` + end + `},` + usage + "}\n"
	frames := wiretest.Frames(
		`{"type":"message_start","message":{"content":[],"usage":{}}}` + "\n" + delta + delta + `{"type":"message_stop"}`,
	)
	streamed, relayed, err := streams(t).Check(t, frames)
	if err != nil || !slices.Equal(wiretest.Split(relayed), frames) {
		t.Fatalf("relayed %s (%v)", relayed, err)
	}
	whole, _, _ := format.ReadWhole([]byte(`{"content":[],` + end + "," + usage + "}"))
	for _, answer := range [][]llm.Event{streamed, whole} {
		finish := answer[len(answer)-1]
		if finish.Stop != llm.StopPaused || *finish.Usage != (llm.Usage{Input: 180010, CacheRead: 7, Output: 3005}) {
			t.Errorf("ended with %v and %+v", finish.Stop, finish.Usage)
		}
	}
	resumed := wiretest.Parse(t, format, request(hello, `"resumption":{"type":"enabled","token":"T"}`))
	if _, err := format.Neutral(resumed); err == nil {
		t.Error("a request with Anthropic's token can go elsewhere")
	}
}
