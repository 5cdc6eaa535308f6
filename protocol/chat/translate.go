package chat

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/internal/schema"
	"github.com/belay-llm/belay/protocol/internal/wire"
	"github.com/belay-llm/belay/protocol/llm"
)

// commonLevels are the efforts that nearly every vendor takes.
var commonLevels = []llm.Effort{llm.EffortLow, llm.EffortMedium, llm.EffortHigh}

// translator writes the plain form of a request, which repair then fits to the target.
type translator struct {
	rawjson.Builder
	rules   llm.Rules
	notes   notes
	refusal error
}

// Translate implements llm.Outbound.
func (Format) Translate(request *llm.Request, plan llm.Plan) (llm.Outgoing, error) {
	plan.Rules.Quirks |= llm.StrictCallIDs
	t := translator{rules: plan.Rules, notes: slices.Clone(request.Notes)}
	t.Buf = make([]byte, 0, wire.SizeOf(request))
	t.Open('{').Key("model").Str(plan.Model)
	t.messages(request.Messages)
	t.tools(request)
	t.output(request.Output)
	t.parameters(request)
	t.Close('}')
	if t.refusal != nil {
		return llm.Outgoing{}, t.refusal
	}
	root, err := rawjson.ParseBytes(t.Buf)
	if err != nil {
		return llm.Outgoing{}, &llm.UnsupportedError{
			Reason: fmt.Sprintf("the request cannot be written as Chat Completions: %v", err),
		}
	}
	r := repair(root, plan, t.notes)
	if r.edit.Changed() {
		t.Buf = r.edit.Bytes()
	}
	return llm.Outgoing{Body: t.Buf, Notes: r.notes}, nil
}

func (t *translator) tools(request *llm.Request) {
	if len(request.Tools) == 0 {
		return
	}
	t.Key("tools").Open('[')
	for _, tool := range request.Tools {
		t.Raw(`{"type":"function","function":{"name":`).Str(tool.Name)
		if !tool.Description.Empty() {
			t.Key("description").Raw(string(tool.Description))
		}
		parameters := schema.ObjectRoot(tool.Schema)
		t.Key("parameters").Raw(withProperties(parameters))
		if tool.Strict && parameters == tool.Schema {
			t.Key("strict").Bool(true)
		}
		t.Close('}').Close('}')
	}
	t.Close(']')
	switch choice := request.ToolChoice; choice.Mode {
	case llm.ToolsAuto:
	case llm.ToolsNone:
		t.Key("tool_choice").Str("none")
	case llm.ToolsRequired:
		t.Key("tool_choice").Str("required")
	case llm.ToolsNamed:
		t.Raw(`"tool_choice":{"type":"function","function":{"name":`).Str(choice.Name).Close('}').Close('}')
	}
	if request.SerialTools {
		t.Key("parallel_tool_calls").Bool(false)
	}
}

// withProperties adds the field without which OpenAI and LM Studio reject an object's schema.
func withProperties(parameters string) string {
	root, _ := rawjson.Parse(parameters)
	edit := rawjson.Edit(root)
	if !root.Get("properties").Present() {
		edit.Set(root, "properties", "{}")
	}
	return edit.String()
}

func (t *translator) output(format *llm.OutputFormat) {
	switch {
	case format == nil:
	case format.Schema == "":
		t.Raw(`"response_format":{"type":"json_object"}`)
	default:
		t.Raw(`"response_format":{"type":"json_schema","json_schema":{"name":`).Str(cmp.Or(format.Name, "response"))
		t.Key("strict").Bool(format.Strict).Key("schema").Raw(format.Schema).Close('}').Close('}')
	}
}

func (t *translator) parameters(request *llm.Request) {
	if request.MaxOutput > 0 {
		t.Key("max_tokens").Int(request.MaxOutput)
	}
	if request.Temperature != nil {
		t.Key("temperature").Float(*request.Temperature)
	}
	if request.TopP != nil {
		t.Key("top_p").Float(*request.TopP)
	}
	if request.TopK != nil {
		t.notes.add("dropped top_k")
	}
	if len(request.Stop) > 0 {
		t.Key("stop").Open('[')
		for _, sequence := range request.Stop {
			t.Raw(string(sequence))
		}
		t.Close(']')
	}
	t.effort(request.Effort)
	if request.Stream {
		t.Key("stream").Bool(true)
		if !slices.Contains(t.rules.Drop, "stream_options") {
			t.Raw(`"stream_options":{"include_usage":true}`) // saves repair a copy of the body
		}
	}
}

func (t *translator) effort(level llm.Effort) {
	switch {
	case level == "":
	case len(t.rules.Efforts) > 0:
		t.Key("reasoning_effort").Str(string(level))
	case level == llm.EffortNone:
		t.notes.add("dropped effort none, which the target is not known to take")
	default:
		t.Key("reasoning_effort").Str(string(level.Nearest(commonLevels)))
	}
}
