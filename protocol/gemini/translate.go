package gemini

import (
	"slices"
	"strings"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/internal/schema"
	"github.com/belay-llm/belay/protocol/internal/wire"
	"github.com/belay-llm/belay/protocol/llm"
)

const maxStops = 5

var (
	levels       = []llm.Effort{llm.EffortMinimal, llm.EffortLow, llm.EffortMedium, llm.EffortHigh}
	commonLevels = levels[1:]
)

type translator struct {
	rawjson.Builder
	llm.Rules
	plan    llm.Plan
	request *llm.Request
	notes   []string
	refusal error
	// calls are those of the latest model turn, by id: a response names its function.
	calls map[string]pastCall
}

// Translate implements llm.Outbound.
func (Format) Translate(request *llm.Request, plan llm.Plan) (llm.Outgoing, error) {
	if len(request.Stop) > maxStops {
		return llm.Outgoing{}, &llm.UnsupportedError{Reason: "Gemini takes at most five stop sequences"}
	}
	t := translator{
		Rules:   plan.Rules,
		plan:    plan,
		request: request,
		notes:   slices.Clone(request.Notes),
		calls:   map[string]pastCall{},
	}
	t.Buf = make([]byte, 0, wire.SizeOf(request))
	t.Open('{')
	t.conversation()
	t.tools()
	t.Key("generationConfig").Open('{')
	t.limits()
	t.sampling()
	t.output()
	t.thinking()
	t.Close('}').Close('}')
	if t.refusal != nil {
		return llm.Outgoing{}, t.refusal
	}
	return llm.Outgoing{Body: t.Buf, Notes: t.notes}, nil
}

func (t *translator) note(text string) {
	if !slices.Contains(t.notes, text) {
		t.notes = append(t.notes, text)
	}
}

// takes reports whether the target accepts a field. Gemini's errors spell fields in either case.
func (t *translator) takes(field string) bool {
	rejected := slices.ContainsFunc(t.Drop, func(name string) bool {
		return strings.EqualFold(strings.ReplaceAll(name, "_", ""), field)
	})
	if rejected {
		t.note("dropped " + field)
	}
	return !rejected
}

func (t *translator) tools() {
	if len(t.request.Tools) == 0 {
		return
	}
	t.Raw(`"tools":[{"functionDeclarations":[`)
	for _, tool := range t.request.Tools {
		t.Open('{').Key("name").Str(tool.Name)
		if !tool.Description.Empty() {
			t.Key("description").Raw(string(tool.Description))
		}
		switch {
		case tool.Schema == "":
		case !t.takes("parametersJsonSchema"):
			t.Key("parameters").Raw(schema.Plain(tool.Schema))
		case t.Has(llm.PlainSchemas):
			t.Key("parametersJsonSchema").Raw(schema.Plain(tool.Schema))
			t.note("simplified tool schemas")
		default:
			t.Key("parametersJsonSchema").Raw(schema.ObjectRoot(tool.Schema))
		}
		if t.Close('}'); tool.Strict {
			t.note("dropped strict")
		}
	}
	t.Close(']').Close('}').Close(']')
	if t.request.SerialTools {
		t.note("dropped the ban on parallel tool calls")
	}
	t.toolChoice(t.request.ToolChoice)
}

func (t *translator) toolChoice(choice llm.ToolChoice) {
	const opening = `"toolConfig":{"functionCallingConfig":{"mode":`
	thinks := t.request.Effort != llm.EffortNone || t.Has(llm.AlwaysThinks)
	switch {
	case choice.Mode == llm.ToolsAuto, !t.takes("toolConfig"):
	case choice.Mode == llm.ToolsNone:
		t.Raw(opening + `"NONE"}}`)
	case t.Has(llm.NoForcedTool), t.Has(llm.NoForcedToolWhileThinking) && thinks:
		t.note("relaxed tool_choice to auto")
	case choice.Mode == llm.ToolsRequired:
		t.Raw(opening + `"ANY"}}`)
	default:
		t.Raw(opening + `"ANY","allowedFunctionNames":[`).Str(choice.Name).Close(']').Close('}').Close('}')
	}
}

func (t *translator) outputLimit() int {
	if t.MaxOutput > 0 {
		return min(t.request.MaxOutput, t.MaxOutput)
	}
	return t.request.MaxOutput
}

func (t *translator) limits() {
	if limit := t.outputLimit(); limit > 0 && t.takes("maxOutputTokens") {
		if t.Key("maxOutputTokens").Int(limit); limit < t.request.MaxOutput {
			t.note("lowered maxOutputTokens")
		}
	}
	if len(t.request.Stop) > 0 && t.takes("stopSequences") {
		t.Key("stopSequences").Open('[')
		for _, sequence := range t.request.Stop {
			t.Raw(string(sequence))
		}
		t.Close(']')
	}
}

func (t *translator) sampling() {
	sends := func(field string, rejected bool) bool {
		if rejected || t.Has(llm.NoSampling) {
			t.note("dropped " + field)
			return false
		}
		return t.takes(field)
	}
	if value := t.request.Temperature; value != nil && sends("temperature", false) {
		t.Key("temperature").Float(*value)
	}
	if value := t.request.TopP; value != nil && sends("topP", t.Has(llm.OneSampler) && t.request.Temperature != nil) {
		t.Key("topP").Float(*value)
	}
	if value := t.request.TopK; value != nil && sends("topK", false) {
		t.Key("topK").Int(*value)
	}
}

func (t *translator) output() {
	if format := t.request.Output; format != nil {
		if t.Key("responseMimeType").Str("application/json"); format.Schema != "" {
			t.Key("responseJsonSchema").Raw(format.Schema)
		}
	}
}

func (t *translator) thinking() {
	effort := t.request.Effort
	if effort == "" || !t.takes("thinkingConfig") {
		return
	}
	if t.Has(llm.NoReasoning) {
		t.note("dropped thinkingConfig")
		return
	}
	t.Key("thinkingConfig").Open('{')
	if t.Has(llm.LevelThinking) || !t.Has(llm.BudgetThinking) && len(t.Efforts) > 0 {
		if t.takes("thinkingLevel") {
			t.Key("thinkingLevel").Str(string(t.level(effort)))
		}
	} else if t.takes("thinkingBudget") {
		t.Key("thinkingBudget").Int(t.budget(effort))
	}
	if effort != llm.EffortNone && t.takes("includeThoughts") {
		t.Key("includeThoughts").Bool(true)
	}
	t.Close('}')
}

func (t *translator) level(effort llm.Effort) llm.Effort {
	supported := slices.DeleteFunc(
		slices.Clone(t.Efforts),
		func(level llm.Effort) bool { return !slices.Contains(levels, level) },
	)
	if len(supported) == 0 {
		supported = commonLevels
	}
	level := effort.Nearest(supported)
	if level != effort {
		t.note("moved the effort to the nearest supported level")
	}
	return level
}

// budget stays in the range that Flash and Flash-Lite share, or in that of Pro, which always thinks.
func (t *translator) budget(effort llm.Effort) int {
	least, most := 512, 24_576
	if t.Has(llm.AlwaysThinks) {
		least, most = 128, 32_768
	} else if effort == llm.EffortNone {
		return 0
	}
	budget := t.request.ThinkingBudget
	if budget == 0 {
		budget = effort.Budget()
	}
	if limit := t.outputLimit(); limit > 0 && budget >= limit {
		budget = limit / 2 // thinking counts toward the limit, and would leave no room for an answer
	}
	return max(least, min(budget, most))
}
