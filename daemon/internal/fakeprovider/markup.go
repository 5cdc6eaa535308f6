package fakeprovider

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// Markup is how a model writes tool calls, which a server may fail to take out of its text.
type Markup struct {
	Name          string
	opens, closes string
	write         func(index int, call ToolCall) string
}

// The markups.
var (
	Hermes = Markup{Name: "Hermes", write: func(_ int, call ToolCall) string {
		return fmt.Sprintf("<tool_call>\n{\"name\": %q, \"arguments\": %s}\n</tool_call>", call.Name, call.Arguments)
	}}
	QwenXML = Markup{Name: "Qwen XML", write: func(_ int, call ToolCall) string {
		var parameters strings.Builder
		for name, value := range gjson.Parse(call.Arguments).ForEach {
			fmt.Fprintf(&parameters, "<parameter=%s>\n%s\n</parameter>\n", name, value)
		}
		return fmt.Sprintf("<tool_call>\n<function=%s>\n%s</function>\n</tool_call>", call.Name, &parameters)
	}}
	Kimi = Markup{
		Name: "Kimi", opens: "<|tool_calls_section_begin|>", closes: "<|tool_calls_section_end|>",
		write: func(index int, call ToolCall) string {
			const form = "<|tool_call_begin|>functions.%s:%d<|tool_call_argument_begin|>%s<|tool_call_end|>"
			return fmt.Sprintf(form, call.Name, index, call.Arguments)
		},
	}
)

// InMarkup has the answer's tool calls at the end of its text.
func (a Answer) InMarkup(m Markup) Answer {
	if len(a.ToolCalls) == 0 {
		return a
	}
	var calls []string
	for i, call := range a.ToolCalls {
		calls = append(calls, m.write(i, call))
	}
	a.Text, a.ToolCalls = a.Text+m.opens+strings.Join(calls, "\n")+m.closes, nil
	return a
}
