package responses

import (
	"cmp"
	"slices"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/internal/schema"
	"github.com/belay-llm/belay/protocol/internal/wire"
	"github.com/belay-llm/belay/protocol/llm"
)

// minOutput is the least that max_output_tokens may be.
const minOutput = 16

// translation writes a neutral request.
type translation struct {
	rawjson.Builder
	request *llm.Request
	rules   llm.Rules
	notes   wire.Notes
}

// Translate writes the plain form of a request, and then repairs it as Relay would. Nothing is stored at the provider.
func (Format) Translate(request *llm.Request, plan llm.Plan) (llm.Outgoing, error) {
	if len(request.Stop) > 0 {
		return llm.Outgoing{}, wire.Unsupported("OpenAI Responses cannot carry stop sequences")
	}
	t := translation{request: request, rules: plan.Rules, notes: slices.Clone(request.Notes)}
	t.Buf = make([]byte, 0, wire.SizeOf(request))
	t.Open('{').Key("model").Str(plan.Model).Key("store").Bool(false)
	if request.Stream {
		t.Key("stream").Bool(true)
	}
	if request.MaxOutput > 0 {
		t.Key("max_output_tokens").Int(max(minOutput, request.MaxOutput))
	}
	t.sampling(t.reasoning())
	t.output()
	t.tools()
	t.conversation()
	body, err := rawjson.ParseBytes(t.Close('}').Buf)
	if err != nil {
		return llm.Outgoing{}, wire.Unsupported("the request cannot be written as OpenAI Responses: %v", err)
	}
	r := repair{Repair: wire.NewRepair(body, plan, t.notes)}
	return r.run(plan.Resume)
}

// reasoning reports whether the model is known to reason. One that does not rejects a request for its encrypted reasoning.
func (t *translation) reasoning() (reasons bool) {
	effort := t.request.Effort
	if effort != "" {
		t.Key("reasoning").Open('{').Key("effort").Str(string(effort))
		if effort != llm.EffortNone {
			t.Raw(`"summary":"auto"`) // or the client would see nothing for minutes
		}
		t.Close('}')
	}
	byDefault := len(t.rules.Efforts) > 0 && !slices.Contains(t.rules.Efforts, llm.EffortNone)
	reasons = (effort != "" && effort != llm.EffortNone) || byDefault || t.rules.Has(llm.AlwaysThinks)
	if reasons = reasons && !t.rules.Has(llm.NoReasoning); reasons {
		t.Key("include").Open('[').Str(encryptedReasoning).Close(']')
	}
	return reasons
}

func (t *translation) sampling(reasons bool) {
	write := func(key string, value *float64) {
		switch {
		case value == nil:
		case reasons:
			t.notes.Dropped(key)
		default:
			t.Key(key).Float(*value)
		}
	}
	write("temperature", t.request.Temperature)
	write("top_p", t.request.TopP)
	if t.request.TopK != nil {
		t.notes.Dropped("top_k")
	}
}

func (t *translation) output() {
	output := t.request.Output
	if output == nil {
		return
	}
	t.Key("text").Open('{').Key("format").Open('{')
	if output.Schema == "" {
		t.Raw(`"type":"json_object"`)
	} else {
		t.Raw(`"type":"json_schema"`).Key("name").Str(cmp.Or(output.Name, "output"))
		t.Key("strict").Bool(output.Strict).Key("schema").Raw(wire.Trim(output.Schema))
	}
	t.Close('}').Close('}')
}

func (t *translation) tools() {
	if len(t.request.Tools) == 0 {
		return
	}
	members := map[string][]llm.Tool{}
	for _, tool := range t.request.Tools {
		members[tool.Namespace] = append(members[tool.Namespace], tool)
	}
	t.Key("tools").Open('[')
	for _, tool := range t.request.Tools {
		if tool.Namespace == "" {
			t.tool(tool)
		} else if group := members[tool.Namespace]; group != nil {
			t.Open('{').Raw(`"type":"namespace","description":""`).Key("name").Str(tool.Namespace).Key("tools").Open('[')
			for _, member := range group {
				t.tool(member)
			}
			t.Close(']').Close('}')
			delete(members, tool.Namespace)
		}
	}
	t.Close(']')
	t.toolChoice()
}

func (t *translation) tool(tool llm.Tool) {
	t.Open('{').Key("type").Str(toolType(tool.Custom)).Key("name").Str(tool.Name)
	if !tool.Description.Empty() {
		t.Key("description").Raw(string(tool.Description))
	}
	switch {
	case !tool.Custom:
		// Unlike Chat, Responses tries strict mode unless it is told not to.
		t.Key("strict").Bool(tool.Strict).Key("parameters").Raw(wire.Trim(schema.ObjectRoot(tool.Schema)))
	case tool.Grammar != "":
		t.Key("format").
			Open('{').
			Raw(`"type":"grammar"`).
			Key("syntax").
			Str(tool.GrammarSyntax).
			Key("definition").
			Str(tool.Grammar).
			Close('}')
	}
	t.Close('}')
}

func toolType(custom bool) string {
	if custom {
		return "custom"
	}
	return "function"
}

func (t *translation) toolChoice() {
	if t.request.SerialTools {
		t.Key("parallel_tool_calls").Bool(false)
	}
	switch choice := t.request.ToolChoice; choice.Mode {
	case llm.ToolsNone:
		t.Key("tool_choice").Str("none")
	case llm.ToolsRequired:
		t.Key("tool_choice").Str("required")
	case llm.ToolsNamed:
		custom := slices.ContainsFunc(
			t.request.Tools,
			func(tool llm.Tool) bool { return tool.Custom && tool.Name == choice.Name },
		)
		t.Key("tool_choice").Open('{').Key("type").Str(toolType(custom)).Key("name").Str(choice.Name).Close('}')
	}
}
