package responses

import (
	"cmp"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/internal/wire"
	"github.com/belay-llm/belay/protocol/llm"
)

var carriedFields = []string{
	"model", "stream", "instructions", "input", "tools", "tool_choice", "parallel_tool_calls",
	"max_output_tokens", "temperature", "top_p", "reasoning", "text",
}

// conversion builds a neutral request. The first reason to refuse it stays in err.
type conversion struct {
	llm.Request
	// offered is each tool's place in Tools.
	offered map[toolName]int
	// hosted is the last hosted tool that was left out.
	hosted string
	notes  wire.Notes
	err    error
}

// Neutral converts a call for a provider of another protocol.
func (Format) Neutral(call *llm.Call) (*llm.Request, error) {
	root := call.Body
	c := conversion{Request: llm.Request{Stream: call.Stream, MaxOutput: call.MaxOutput}, offered: map[toolName]int{}}
	switch {
	case call.Stateful != "":
		return nil, wire.Unsupported("%s refers to a conversation that only the provider which stored it can go on with; "+
			"send the whole history in input to let the request move", call.Stateful)
	case root.Get("prompt").Present():
		c.refuse("a stored prompt")
	case root.Get("top_logprobs").Int() > 0:
		c.refuse("top_logprobs")
	}
	c.notes.DroppedOthers("", root, carriedFields...)
	c.parameters(root)
	c.tools(root, "")
	c.conversation(root)
	c.toolChoice(root.Get("tool_choice"))
	if c.hosted != "" && len(c.Tools) == 0 && c.ToolChoice.Mode != llm.ToolsNone {
		// Such a request is made for the tool's sake, and a model without it would invent the results.
		c.refuse("a request whose only tool is " + c.hosted)
	}
	if c.err != nil {
		return nil, c.err
	}
	c.Notes = c.notes
	return &c.Request, nil
}

func (c *conversion) refuse(what string) {
	if c.err == nil {
		c.err = wire.Unsupported("%s can only go to a provider that speaks OpenAI Responses", what)
	}
}

func (c *conversion) parameters(root rawjson.Value) {
	if v := root.Get("temperature"); v.Present() {
		c.Temperature = new(v.Float())
	}
	if v := root.Get("top_p"); v.Present() {
		c.TopP = new(v.Float())
	}
	c.SerialTools = root.Get("parallel_tool_calls").Raw() == "false"
	c.Effort = llm.Effort(root.Get("reasoning", "effort").Str())
	c.notes.DroppedOthers("reasoning.", root.Get("reasoning"), "effort")
	c.notes.DroppedOthers("text.", root.Get("text"), "format")
	switch format := root.Get("text", "format"); typeOf(format) {
	case "", "text":
	case "json_object", "json_schema":
		c.Output = &llm.OutputFormat{
			Name:   cmp.Or(format.Get("name").Str(), "output"),
			Schema: objectOrNone(format.Get("schema")),
			Strict: format.Get("strict").Bool(),
		}
	default:
		c.refuse("a text.format of type " + wire.Name(typeOf(format)))
	}
}

func objectOrNone(v rawjson.Value) string {
	if v.Kind() != rawjson.Object {
		return ""
	}
	return v.Raw()
}
