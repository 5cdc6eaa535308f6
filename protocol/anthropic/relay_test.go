package anthropic_test

import (
	"strings"
	"testing"

	"github.com/belay-llm/belay/protocol/internal/toolid"
	"github.com/belay-llm/belay/protocol/internal/wiretest"
	"github.com/belay-llm/belay/protocol/llm"
)

const (
	manual   = `"thinking":{"type":"enabled","budget_tokens":4000}`
	adaptive = `"thinking":{"type":"adaptive","display":"omitted"}`
	disabled = `"thinking":{"type":"disabled"}`
	forced   = `"tool_choice":{"type":"tool","name":"f"}`
	off      = `{"type":"disabled"}`
	signed   = `{"type":"thinking","thinking":"t","signature":"SIG"}`
	unsigned = `{"type":"thinking","thinking":"t","signature":""}`
	foreign  = `{"type":"thinking","thinking":"t","signature":"belay1:gemini:G"}`
	words    = `{"type":"text","text":"words"}`
	blank    = `{"type":"text","text":" \n"}`
)

// step is one round of a tool loop, which begins with the blocks in before.
func step(id, before string) string {
	return "," + assistant(strings.TrimPrefix(before+`,{"type":"tool_use","id":"`+id+`","name":"f","input":{}}`, ",")) +
		"," + user(`{"type":"tool_result","tool_use_id":"`+id+`","content":"ok"}`)
}

func with(quirks llm.Quirk) llm.Plan { return llm.Plan{Rules: llm.Rules{Quirks: quirks}} }

func resuming(delivered, prompt string) llm.Plan {
	return llm.Plan{Resume: &llm.Resume{Delivered: delivered, Prompt: prompt}}
}

func TestRelayChangesOnlyTheModel(t *testing.T) {
	for _, body := range []string{
		strings.ReplaceAll(agentTurn, ",\n\"", `,"`),
		request(hello+step("toolu_1", signed)+step("toolu_2", ""), manual, `"novel":{"a": [1.0, "\u00e9"]}`),
		request(hello, `"thinking":{"type":"enabled","budget_tokens":90000}`),
	} {
		out, err := format.Relay(wiretest.Parse(t, format, body), llm.Plan{Model: "t"})
		if err != nil || string(out.Body) != strings.Replace(body, `"m"`, `"t"`, 1) || out.Notes != nil {
			t.Errorf("%s became %s, %q (%v)", body, out.Body, out.Notes, err)
		}
	}
}

type relayCase struct {
	body string
	plan llm.Plan
	want want
}

func checkRelays(t *testing.T, cases map[string]relayCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			out, err := format.Relay(wiretest.Parse(t, format, c.body), c.plan)
			if err != nil {
				t.Fatal(err)
			}
			c.want.Check(t, out.Body)
		})
	}
}

func TestRelayMendsHistory(t *testing.T) {
	const kinds, roles = "messages.1.content.#.type", "messages.#.role"
	fitted := `"` + toolid.Fit("functions.f:0", 64) + `"`
	checkRelays(t, map[string]relayCase{
		"unsigned and foreign thinking": {
			request(hello + step("a", unsigned+","+foreign+","+signed)),
			with(0),
			want{kinds: `["thinking","tool_use"]`, "messages.1.content.0": signed},
		},
		"all thinking": {
			request(hello + step("a", signed+`,{"type":"redacted_thinking","data":"R"}`)),
			with(llm.StripReasoning),
			want{kinds: `["tool_use"]`},
		},
		"a vendor that signs nothing": {
			request(hello + step("a", foreign)),
			with(llm.NeedsReasoningContent),
			want{"messages.1.content.0": unsigned},
		},
		"blank text": {
			request(hello+step("a", blank), `"system":[`+blank+`]`),
			with(0),
			want{kinds: `["tool_use"]`, "system": ""},
		},
		"a message left empty": {
			request(hello + "," + assistant(unsigned+","+blank) + "," + hello),
			with(0),
			want{roles: `["user","user"]`},
		},
		"a message left at thinking": {
			request(hello + "," + assistant(signed+","+blank) + "," + hello),
			with(0),
			want{kinds: `["thinking","text"]`},
		},
		"a blank last message": {
			request(hello + "," + assistant(words) + "," + user(blank)),
			with(0),
			want{roles: `["user","assistant","user"]`},
		},
		"a prefill's white space": {
			request(hello + "," + assistant(`{"type":"text","text":"so \n"},`+blank)),
			with(0),
			want{"messages.1.content.#.text": `["so"]`},
		},
		"a foreign id": {
			request(hello + step("functions.f:0", "")),
			with(0),
			want{"messages.1.content.0.id": fitted, "messages.2.content.0.tool_use_id": fitted},
		},
		"an id used twice": {request(hello + step("c", "") + step("c", "")), with(0), want{
			"messages.2.content.0.tool_use_id": `"c"`,
			"messages.3.content.0.id":          `"` + toolid.Fit("c#1", 64) + `"`,
			"messages.4.content.0.tool_use_id": `"` + toolid.Fit("c#1", 64) + `"`,
		}},
		"nine characters": {
			request(hello + step("toolu_1", "")),
			with(llm.NineCharCallIDs),
			want{"messages.1.content.0.id": `"` + toolid.Nine("toolu_1") + `"`},
		},
		"inline system": {
			agentTurn,
			with(llm.NoInlineSystem),
			want{"messages.1": `{"role":"user","content":"<system-reminder>\nLinux\n</system-reminder>"}`},
		},
		"inline tool changes": {
			request(
				hello+`,{"role":"system","content":[{"type":"tool_addition","tool":{"name":"f"}},{"type":"tool_addition","tool":{"definition":{"name":"g"}}}]}`,
				`"tools":[{"name":"f","defer_loading":true}]`,
			),
			with(llm.NoInlineSystem),
			want{roles: `["user"]`, "tools": `[{"name":"f"},{"name":"g"}]`},
		},
	})
}

func TestRelayFitsThinking(t *testing.T) {
	const effort = "output_config.effort"
	checkRelays(t, map[string]relayCase{
		"a loop without thinking":       {request(hello+step("toolu_1", ""), manual), with(0), want{"thinking": off}},
		"a loop whose thinking is gone": {request(hello+step("toolu_1", unsigned), manual), with(0), want{"thinking": off}},
		"a foreign last step": {
			request(hello+step("toolu_1", signed)+step("call_2", ""), manual),
			with(0),
			want{"thinking": off, "messages.1.content.#": "1"},
		},
		"an earlier turn's loop": {
			request(hello+step("call_1", "")+","+assistant(words)+","+hello, manual),
			with(0),
			want{"thinking.type": `"enabled"`},
		},
		"adaptive joins any loop": {
			request(hello+step("call_1", ""), adaptive),
			with(0),
			want{"thinking.type": `"adaptive"`},
		},
		"a prefill": {request(hello+","+assistant(words), manual), with(0), want{"thinking": off}},
		"a forced tool": {
			request(hello, manual, forced),
			with(0),
			want{"thinking": off, "tool_choice.name": `"f"`},
		},
		"no forced tool": {
			request(hello, manual, forced),
			with(llm.NoForcedTool),
			want{"thinking.type": `"enabled"`, "tool_choice": `{"type":"auto"}`},
		},
		"forced or thinking": {request(hello, forced), with(llm.NoForcedToolWhileThinking), want{"thinking": off}},
		"forced, but always thinking": {
			request(hello, forced),
			with(llm.NoForcedToolWhileThinking | llm.AlwaysThinks),
			want{"thinking": "", "tool_choice.type": `"auto"`},
		},
		"level to budget": {request(hello, adaptive, `"output_config":{"effort":"low"}`), with(llm.BudgetThinking),
			want{"thinking": `{"type":"enabled","display":"omitted","budget_tokens":4096}`, "output_config": ""}},
		"a budget within the limit": {
			request(hello, adaptive),
			with(llm.BudgetThinking),
			want{"thinking.budget_tokens": "4000"},
		},
		"no room for a budget": {
			request(hello, manual),
			llm.Plan{Rules: llm.Rules{MaxOutput: 1000}},
			want{"thinking": off, "max_tokens": "1000"},
		},
		"budget to level": {
			request(hello, manual),
			with(llm.LevelThinking),
			want{"thinking": `{"type":"adaptive"}`, effort: `"low"`},
		},
		"always thinks": {
			request(hello, disabled),
			with(llm.AlwaysThinks),
			want{"thinking": "", effort: `"low"`},
		},
		"thinks between tools": {
			request(hello, disabled),
			with(llm.ThinksBetweenTools),
			want{"thinking.type": `"between_tools"`},
		},
		"off at the highest effort": {
			request(hello, disabled, `"output_config":{"effort":"max"}`),
			with(llm.LevelThinking),
			want{effort: `"high"`},
		},
		"no reasoning": {
			agentTurn,
			with(llm.NoReasoning),
			want{"thinking": "", "output_config": "", "context_management": ""},
		},
		"the nearest effort": {
			agentTurn,
			llm.Plan{Rules: llm.Rules{Efforts: []llm.Effort{llm.EffortLow, llm.EffortHigh}}},
			want{effort: `"high"`},
		},
	})
}

func TestRelayFitsParameters(t *testing.T) {
	const sampling = `"temperature":0.5,"top_p":0.9,"top_k":3`
	checkRelays(t, map[string]relayCase{
		"no sampling": {request(hello, sampling), with(llm.NoSampling), want{"temperature": "", "top_p": "", "top_k": ""}},
		"one sampler": {request(hello, sampling), with(llm.OneSampler), want{"temperature": "0.5", "top_p": ""}},
		"drop": {
			agentTurn,
			llm.Plan{Rules: llm.Rules{Drop: []string{"metadata", "thinking.display"}}},
			want{"metadata": "", "thinking": `{"type":"adaptive"}`},
		},
		"no marks": {
			agentTurn,
			with(llm.NoCacheMarks),
			want{"system.1.cache_control": "", "messages.3.content.0.cache_control": ""},
		},
		"plain schemas": {
			request(hello, `"tools":[{"name":"f","strict":true,"input_schema":{"$schema":"s","type":"object"}}]`),
			with(llm.PlainSchemas),
			want{"tools.0.strict": "", "tools.0.input_schema.$schema": "", "tools.0.input_schema.type": `"object"`},
		},
	})
}

func TestRelayResumes(t *testing.T) {
	partial := resuming("so", "")
	partial.Rules.Quirks = llm.PartialFlag
	checkRelays(t, map[string]relayCase{
		"a hidden turn": {agentTurn, resuming("so ", "go on"), want{
			"messages.3.content.0.cache_control": `{"type":"ephemeral"}`,
			"messages.4":                         assistant(`{"type":"text","text":"so "}`),
			"messages.5":                         user(`{"type":"text","text":"go on"}`),
		}},
		"a prefill": {
			request(hello, manual),
			resuming("so \n", ""),
			want{"messages.1": assistant(`{"type":"text","text":"so"}`), "messages.#": "2", "thinking": off},
		},
		"a flagged prefill": {request(hello), partial, want{"messages.1.partial": "true"}},
		"only white space":  {request(hello), resuming("\n\n", "go on"), want{"messages.#": "1"}},
	})
}
