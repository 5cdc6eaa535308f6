package anthropic

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/internal/schema"
	"github.com/belay-llm/belay/protocol/internal/wire"
	"github.com/belay-llm/belay/protocol/llm"
)

const (
	// defaultOutput is for a client that set no limit, on a model that the catalogue does not know.
	defaultOutput  = 16384
	maxStrictTools = 20
	cacheMark      = `"cache_control":{"type":"ephemeral"}`
)

// translation writes a neutral request. The first reason to refuse it stays in err.
type translation struct {
	rawjson.Builder
	request *llm.Request
	rules   llm.Rules
	notes   wire.Notes
	err     error
}

// Translate writes the plain form of a request, and then repairs it as Relay would.
// It sets four cache marks: after the tools, the system prompt and the last two user messages.
func (Format) Translate(request *llm.Request, plan llm.Plan) (llm.Outgoing, error) {
	t := translation{request: request, rules: plan.Rules, notes: slices.Clone(request.Notes)}
	t.Buf = make([]byte, 0, wire.SizeOf(request))
	t.Open('{').Key("model").Str(plan.Model)
	limit := cmp.Or(request.MaxOutput, plan.Rules.DefaultOutput, defaultOutput)
	t.Key("max_tokens").Int(limit)
	if request.Stream {
		t.Key("stream").Bool(true)
	}
	asked := t.thinking(limit)
	t.sampling(asked.on() && !plan.Rules.Has(llm.NoReasoning))
	instruction := t.outputConfig(asked.effort)
	t.tools()
	t.conversation(instruction)
	if t.err != nil {
		return llm.Outgoing{}, t.err
	}
	body, err := rawjson.ParseBytes(t.Close('}').Buf)
	if err != nil {
		return llm.Outgoing{}, wire.Unsupported("the request cannot be written as Anthropic Messages: %v", err)
	}
	return newRepair(body, plan, t.notes).run(), nil
}

func (t *translation) refuse(format string, args ...any) {
	if t.err == nil {
		t.err = wire.Unsupported("Anthropic Messages cannot carry %s", fmt.Sprintf(format, args...))
	}
}

func (t *translation) mark() {
	if !t.rules.Has(llm.NoCacheMarks) {
		t.Raw(cacheMark)
	}
}

func (t *translation) thinking(limit int) thinking {
	switch budget := max(minBudget, t.request.ThinkingBudget); {
	case t.request.Effort == "":
		return thinking{}
	case t.request.Effort == llm.EffortNone:
		t.Raw(`"thinking":{"type":"disabled"}`)
		return thinking{mode: thinkingOff}
	case t.request.ThinkingBudget > 0 && budget < limit:
		t.Key("thinking").Open('{').Raw(`"type":"enabled"`).Key("budget_tokens").Int(budget).Close('}')
		return thinking{mode: thinkingManual, budget: budget}
	}
	t.Raw(`"thinking":{"type":"adaptive"}`)
	return thinking{mode: thinkingAdaptive, effort: t.request.Effort.Nearest(levels)}
}

func (t *translation) sampling(thinks bool) {
	write := func(key string, value *float64, most float64) {
		switch {
		case value == nil:
		case thinks:
			t.notes.Dropped(key)
		default:
			t.Key(key).Float(min(*value, most))
			if *value > most {
				t.notes.Add("lowered " + key)
			}
		}
	}
	write("temperature", t.request.Temperature, 1)
	write("top_p", t.request.TopP, 1)
	if k := t.request.TopK; k != nil {
		write("top_k", new(float64(*k)), 100_000)
	}
	stops := slices.DeleteFunc(slices.Clone(t.request.Stop), wire.Blank)
	if len(stops) < len(t.request.Stop) {
		t.refuse("a stop sequence that is only white space")
	}
	if len(stops) > 0 {
		t.Key("stop_sequences").Open('[')
		for _, stop := range stops {
			t.Raw(string(stop))
		}
		t.Close(']')
	}
}

// outputConfig returns an instruction for the system prompt, if Anthropic cannot enforce the format.
func (t *translation) outputConfig(effort llm.Effort) (instruction llm.Quoted) {
	var config rawjson.Builder
	if effort != "" {
		config.Key("effort").Str(string(effort))
	}
	if output := t.request.Output; output != nil {
		if closed, ok := t.enforceable(output.Schema); ok {
			config.Key("format").Open('{').Raw(`"type":"json_schema"`).Key("schema").Raw(closed).Close('}')
		} else {
			instruction = askForJSON(output.Schema)
			t.notes.Add("asked for the output format in the system prompt")
		}
	}
	if len(config.Buf) > 0 {
		t.Key("output_config").Open('{').Raw(config.String()).Close('}')
	}
	return instruction
}

func askForJSON(schema string) llm.Quoted {
	const ask = "Answer with one JSON object and nothing else: no prose and no code fence."
	if schema == "" {
		return llm.Quote(ask)
	}
	return llm.Quote(ask + " It must fit this JSON Schema:\n" + schema)
}

func (t *translation) tools() {
	tools := t.request.Tools
	if len(tools) == 0 {
		return
	}
	t.Key("tools").Open('[')
	strict := 0
	for i, tool := range tools {
		t.Open('{').Key("name").Str(tool.Name)
		if !tool.Description.Empty() {
			t.Key("description").Raw(string(tool.Description))
		}
		input := wire.Trim(schema.ObjectRoot(tool.Schema))
		if tool.Strict {
			if closed, ok := t.enforceable(input); ok && strict < maxStrictTools {
				input, strict = closed, strict+1
				t.Key("strict").Bool(true)
			} else {
				t.notes.Dropped("tools[].strict")
			}
		}
		if t.Key("input_schema").Raw(input); i == len(tools)-1 {
			t.mark()
		}
		t.Close('}')
	}
	t.Close(']')
	t.toolChoice()
}

var toolModes = map[llm.ToolMode]string{
	llm.ToolsAuto:     "auto",
	llm.ToolsNone:     "none",
	llm.ToolsRequired: "any",
	llm.ToolsNamed:    "tool",
}

func (t *translation) toolChoice() {
	choice, serial := t.request.ToolChoice, t.request.SerialTools
	if choice.Mode == llm.ToolsAuto && !serial {
		return
	}
	t.Key("tool_choice").Open('{').Key("type").Str(toolModes[choice.Mode])
	if choice.Mode == llm.ToolsNamed {
		t.Key("name").Str(choice.Name)
	}
	if serial && choice.Mode != llm.ToolsNone {
		t.Key("disable_parallel_tool_use").Bool(true)
	}
	t.Close('}')
}
