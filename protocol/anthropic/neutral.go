package anthropic

import (
	"slices"
	"strings"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/internal/wire"
	"github.com/belay-llm/belay/protocol/llm"
)

var (
	carriedFields = []string{
		"model", "stream", "system", "messages", "tools", "tool_choice", "max_tokens", "temperature",
		"top_p", "top_k", "stop_sequences", "thinking", "output_config", "output_format",
	}
	// boundFields ask for work or state that only Anthropic has.
	boundFields = []string{"container", "mcp_servers", "compaction"}
	// hostedTools run at Anthropic, and a model that lacks them answers without.
	hostedTools = []string{"web_search", "web_fetch", "tool_search", "code_execution", "advisor"}
)

// conversion builds a neutral request. The first reason to refuse it stays in err.
type conversion struct {
	llm.Request
	// withdrawn names the tools that a system message has taken away.
	withdrawn map[string]bool
	// hosted is the last hosted tool that was left out.
	hosted string
	notes  wire.Notes
	err    error
}

// Neutral converts a call for a provider of another protocol.
func (Format) Neutral(call *llm.Call) (*llm.Request, error) {
	root := call.Body
	c := conversion{Request: llm.Request{Stream: call.Stream, MaxOutput: call.MaxOutput}, withdrawn: map[string]bool{}}
	if call.Stateful != "" {
		c.refuse(call.Stateful + ", which refers to a conversation that one provider holds,")
	}
	for _, field := range boundFields {
		if v := root.Get(field); v.Len() > 0 || v.Str() != "" {
			c.refuse(field)
		}
	}
	c.notes.DroppedOthers("", root, carriedFields...)
	c.sampling(root)
	c.output(root)
	for _, tool := range root.Get("tools").Items() {
		c.tool(tool)
	}
	c.conversation(root)
	c.Tools = c.currentTools()
	c.thinking(root.Get("thinking"))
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
		c.err = wire.Unsupported("%s can only go to a provider that speaks Anthropic Messages", what)
	}
}

func (c *conversion) sampling(root rawjson.Value) {
	if v := root.Get("temperature"); v.Present() {
		c.Temperature = new(v.Float())
	}
	if v := root.Get("top_p"); v.Present() {
		c.TopP = new(v.Float())
	}
	if v := root.Get("top_k"); v.Present() {
		c.TopK = new(v.Int())
	}
	for _, stop := range root.Get("stop_sequences").Items() {
		if literal := wire.Literal(stop); !literal.Empty() {
			c.Stop = append(c.Stop, literal)
		}
	}
}

func (c *conversion) output(root rawjson.Value) {
	c.notes.DroppedOthers("output_config.", root.Get("output_config"), "effort", "format")
	c.Effort = llm.Effort(root.Get("output_config", "effort").Str())
	format := outputFormat(root)
	switch schema := format.Get("schema"); {
	case schema.Kind() == rawjson.Object:
		c.Output = &llm.OutputFormat{Name: "output", Schema: schema.Raw(), Strict: c.strict(schema)}
	case format.Present():
		c.refuse("an output format without a schema")
	}
}

func (c *conversion) strict(schema rawjson.Value) bool {
	fits := wire.FitsOpenAIStrict(schema)
	if !fits {
		c.notes.Dropped("strict mode of a schema with optional properties")
	}
	return fits
}

func (c *conversion) thinking(thinking rawjson.Value) {
	switch typeOf(thinking) {
	case thinkingOff, thinkingBetweenTools:
		c.Effort = llm.EffortNone
	case thinkingManual:
		c.ThinkingBudget = thinking.Get("budget_tokens").Int()
		if c.Effort == "" && c.ThinkingBudget > 0 {
			c.Effort = llm.EffortOf(c.ThinkingBudget)
		}
	}
}

// tool offers deferred tools like any other: no other vendor loads them by reference.
func (c *conversion) tool(tool rawjson.Value) {
	kind, schema := typeOf(tool), tool.Get("input_schema")
	switch {
	case isFunction(tool):
		c.notes.DroppedOthers("tools[].", tool, "type", "name", "description", "input_schema", "strict")
		converted := llm.Tool{
			Name:        tool.Get("name").Str(),
			Description: wire.Literal(tool.Get("description")),
			Strict:      tool.Get("strict").Bool() && c.strict(schema),
		}
		if schema.Present() {
			converted.Schema = schema.Raw()
		}
		c.Tools = append(c.Tools, converted)
		delete(c.withdrawn, converted.Name)
	case hasPrefixOf(kind, hostedTools):
		c.hosted = wire.Name(kind)
		c.notes.Dropped("the hosted tool " + c.hosted)
	default:
		c.refuse("the tool " + wire.Name(kind))
	}
}

// currentTools keeps the latest definition of each tool that is still offered.
func (c *conversion) currentTools() (tools []llm.Tool) {
	for _, tool := range slices.Backward(c.Tools) {
		if !c.withdrawn[tool.Name] {
			tools, c.withdrawn[tool.Name] = append(tools, tool), true
		}
	}
	slices.Reverse(tools)
	return tools
}

func hasPrefixOf(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func (c *conversion) toolChoice(choice rawjson.Value) {
	c.SerialTools = choice.Get("disable_parallel_tool_use").Bool()
	switch kind, name := typeOf(choice), choice.Get("name").Str(); {
	case kind == "" || kind == "auto":
	case kind == "none":
		c.ToolChoice.Mode = llm.ToolsNone
	case kind == "any" && len(c.Tools) > 0:
		c.ToolChoice.Mode = llm.ToolsRequired
	case kind == "tool" && slices.ContainsFunc(c.Tools, named(name)):
		c.ToolChoice = llm.ToolChoice{Mode: llm.ToolsNamed, Name: name}
	default:
		c.refuse("a tool_choice that forces none of the client's own tools")
	}
}

func named(name string) func(llm.Tool) bool {
	return func(tool llm.Tool) bool { return tool.Name == name }
}
