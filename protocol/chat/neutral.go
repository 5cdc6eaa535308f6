package chat

import (
	"cmp"
	"slices"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/llm"
)

var (
	carriedFields = []string{
		"model", "messages", "stream", "stream_options", "tools", "tool_choice", "parallel_tool_calls",
		"functions", "function_call", "response_format", "max_tokens", "max_completion_tokens",
		"temperature", "top_p", "top_k", "stop", "reasoning_effort", "reasoning", "thinking", "enable_thinking",
	}
	// essentialFields change what the client gets back, so a target that lacks them cannot stand in.
	essentialFields = []string{
		"audio", "logprobs", "top_logprobs", "search_parameters", "data_sources", "grammar", "json_schema",
		"guided_json", "guided_regex", "guided_choice", "guided_grammar", "structured_outputs",
	}
)

// lifter turns a call into its neutral form, and keeps the first reason why it cannot.
type lifter struct {
	request llm.Request
	notes   notes
	refusal error
	// legacyID is the id given to the last function_call, which had none of its own.
	legacyID string
}

// Neutral implements llm.Inbound.
func (Format) Neutral(call *llm.Call) (*llm.Request, error) {
	l := lifter{request: llm.Request{Stream: call.Stream, MaxOutput: call.MaxOutput}}
	l.otherFields(call.Body)
	l.sampling(call.Body)
	l.effort(call.Body)
	l.output(call.Body.Get("response_format"))
	l.tools(call.Body)
	l.toolChoice(firstOf(call.Body, "tool_choice", "function_call"))
	l.messages(call.Body.Get("messages"))
	if l.refusal != nil {
		return nil, l.refusal
	}
	l.request.SerialTools = call.Body.Get("parallel_tool_calls").Raw() == "false" || wantsFunctionCall(call)
	l.request.Notes = l.notes
	return &l.request, nil
}

func (l *lifter) refuse(what string) {
	if l.refusal == nil {
		l.refusal = &llm.UnsupportedError{Reason: what + " can only go to a provider that speaks Chat Completions"}
	}
}

func (l *lifter) otherFields(root rawjson.Value) {
	for name, value := range root.Fields() {
		switch {
		case name == "web_search_options" && value.Present():
			l.refuse(name)
		case !filled(value), slices.Contains(carriedFields, name):
		case name == "n":
			if value.Int() > 1 {
				l.refuse("n above 1")
			}
		case name == "modalities":
			if value.Len() > 1 || value.At(0).Str() != "text" {
				l.refuse("output other than text (modalities)")
			}
		case slices.Contains(essentialFields, name) && value.Raw() != "0":
			l.refuse(name)
		default:
			l.notes.add("dropped " + name)
		}
	}
}

func (l *lifter) sampling(root rawjson.Value) {
	if value := root.Get("temperature"); value.Present() {
		l.request.Temperature = new(value.Float())
	}
	if value := root.Get("top_p"); value.Present() {
		l.request.TopP = new(value.Float())
	}
	if topK := root.Get("top_k").Int(); topK > 0 {
		l.request.TopK = &topK
	}
	l.request.Stop = append(l.request.Stop, quoted(root.Get("stop")))
	for _, sequence := range root.Get("stop").Items() {
		l.request.Stop = append(l.request.Stop, quoted(sequence))
	}
	l.request.Stop = slices.DeleteFunc(l.request.Stop, llm.Quoted.Empty)
}

// effort reads OpenAI's field, and those of OpenRouter (reasoning), DeepSeek (thinking) and Qwen.
func (l *lifter) effort(root rawjson.Value) {
	reasoning, thinking := root.Get("reasoning"), root.Get("thinking")
	level := llm.Effort(cmp.Or(root.Get("reasoning_effort").Str(), reasoning.Get("effort").Str()))
	budget := cmp.Or(reasoning.Get("max_tokens").Int(), thinking.Get("budget_tokens").Int())
	switch {
	case thinkingOff(root):
		l.request.Effort = llm.EffortNone
	case slices.Contains(thinkingLevels, level):
		l.request.Effort = level
	case budget > 0:
		l.request.Effort, l.request.ThinkingBudget = llm.EffortOf(budget), budget
	case reasoning.Get("enabled").Bool(), root.Get("enable_thinking").Bool(), thinking.Get("type").Str() == "enabled":
		l.request.Effort = llm.EffortMedium
	case level != "":
		l.notes.add("dropped reasoning_effort")
	}
}

func (l *lifter) output(format rawjson.Value) {
	switch format.Get("type").Str() {
	case "", "text":
	case "json_object", "json_schema":
		spec := cmp.Or(firstOf(format, "json_schema"), format)
		l.request.Output = &llm.OutputFormat{
			Name: spec.Get("name").Str(), Schema: firstOf(spec, "schema").Raw(), Strict: spec.Get("strict").Bool(),
		}
	default:
		l.refuse("this type of response_format")
	}
}

func (l *lifter) tools(root rawjson.Value) {
	for _, function := range root.Get("functions").Items() {
		l.request.Tools = append(l.request.Tools, functionTool(function))
	}
	for i, tool := range root.Get("tools").Items() {
		switch tool.Get("type").Str() {
		case "", "function":
			l.request.Tools = append(l.request.Tools, functionTool(tool.Get("function")))
		case "custom":
			custom, grammar := functionTool(tool.Get("custom")), tool.Get("custom", "format", "grammar")
			custom.Custom, custom.Grammar, custom.GrammarSyntax = true, grammar.Get("definition").
				Str(),
				grammar.Get("syntax").
					Str()
			l.request.Tools = append(l.request.Tools, custom)
		default:
			l.refuse("a vendor's built-in tool (" + item("tools", i) + ")")
		}
	}
}

func functionTool(function rawjson.Value) llm.Tool {
	return llm.Tool{
		Name:        function.Get("name").Str(),
		Description: quoted(function.Get("description")),
		Schema:      firstOf(function, "parameters").Raw(),
		Strict:      function.Get("strict").Bool(),
	}
}

func (l *lifter) toolChoice(choice rawjson.Value) {
	if allowed := choice.Get("allowed_tools"); allowed.Present() {
		names := map[string]bool{}
		for _, tool := range allowed.Get("tools").Items() {
			names[toolName(tool)] = true
		}
		l.request.Tools = slices.DeleteFunc(l.request.Tools, func(tool llm.Tool) bool { return !names[tool.Name] })
		choice = allowed.Get("mode")
	}
	switch mode := choice.Str(); {
	case mode == "none":
		l.request.ToolChoice.Mode = llm.ToolsNone
	case mode == "required", mode == "any":
		l.request.ToolChoice.Mode = llm.ToolsRequired
	case toolName(choice) != "":
		l.request.ToolChoice = llm.ToolChoice{Mode: llm.ToolsNamed, Name: toolName(choice)}
	case choice.Kind() == rawjson.Object && choice.Get("type").Str() != "auto":
		l.refuse("this type of tool_choice")
	}
}

func toolName(tool rawjson.Value) string {
	body, _, _ := callBody(tool)
	return body.Get("name").Str()
}
