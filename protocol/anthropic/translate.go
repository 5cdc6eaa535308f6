package anthropic

import (
	"cmp"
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

type translation struct{ wire.Translation }

// Translate writes the plain form of a request, and then repairs it as Relay would.
// It sets four cache marks: after the tools, the system prompt and the last two user messages.
func (Format) Translate(request *llm.Request, plan llm.Plan) (llm.Outgoing, error) {
	t := translation{wire.NewTranslation(request, plan)}
	limit := cmp.Or(request.MaxOutput, plan.Rules.DefaultOutput, defaultOutput)
	t.Key("max_tokens").Int(limit)
	asked := t.thinking(limit)
	t.sampling(asked.on() && !plan.Rules.Has(llm.NoReasoning))
	instruction := t.outputConfig(asked.effort)
	t.tools()
	t.conversation(instruction)
	edits, err := t.Repair()
	if err != nil {
		return llm.Outgoing{}, err
	}
	return newRepair(edits).run(), nil
}

func (t *translation) mark() {
	if !t.Rules.Has(llm.NoCacheMarks) {
		t.Raw(cacheMark)
	}
}

func (t *translation) thinking(limit int) thinking {
	switch budget := max(minBudget, t.Request.ThinkingBudget); {
	case t.Request.Effort == "":
		return thinking{}
	case t.Request.Effort == llm.EffortNone:
		t.Raw(`"thinking":{"type":"disabled"}`)
		return thinking{mode: thinkingOff}
	case t.Request.ThinkingBudget > 0 && budget < limit:
		t.Key("thinking").Open('{').Raw(`"type":"enabled"`).Key("budget_tokens").Int(budget).Close('}')
		return thinking{mode: thinkingManual, budget: budget}
	}
	t.Raw(`"thinking":{"type":"adaptive"}`)
	return thinking{mode: thinkingAdaptive, effort: t.Request.Effort.Nearest(levels)}
}

func (t *translation) sampling(thinks bool) {
	write := func(key string, value *float64, most float64) {
		if value != nil && *value > most && !thinks {
			value = &most
			t.Notes.Add("lowered " + key)
		}
		t.Sample(key, value, thinks)
	}
	write("temperature", t.Request.Temperature, 1)
	write("top_p", t.Request.TopP, 1)
	if k := t.Request.TopK; k != nil {
		write("top_k", new(float64(*k)), 100_000)
	}
	if slices.ContainsFunc(t.Request.Stop, wire.Blank) {
		t.Refuse("Anthropic Messages cannot carry a stop sequence that is only white space")
	}
	t.Stops("stop_sequences")
}

// outputConfig returns an instruction for the system prompt, if Anthropic cannot enforce the format.
func (t *translation) outputConfig(effort llm.Effort) (instruction llm.Quoted) {
	var config rawjson.Builder
	if effort != "" {
		config.Key("effort").Str(string(effort))
	}
	if output := t.Request.Output; output != nil {
		if closed, ok := t.enforceable(output.Schema); ok {
			config.Key("format").Open('{').Raw(`"type":"json_schema"`).Key("schema").Raw(closed).Close('}')
		} else {
			instruction = askForJSON(output.Schema)
			t.Notes.Add("asked for the output format in the system prompt")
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
	tools := t.Request.Tools
	if len(tools) == 0 {
		return
	}
	t.Key("tools").Open('[')
	strict := 0
	for i, tool := range tools {
		t.Open('{')
		t.Describe(tool)
		input := wire.Trim(schema.ObjectRoot(tool.Schema))
		if tool.Strict {
			closed, ok := t.enforceable(input)
			if ok && strict < maxStrictTools {
				input = closed
				strict++
				t.Key("strict").Bool(true)
			} else {
				t.Notes.Dropped("tools[].strict")
			}
		}
		t.Key("input_schema").Raw(input)
		if i == len(tools)-1 {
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
	choice, serial := t.Request.ToolChoice, t.Request.SerialTools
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
