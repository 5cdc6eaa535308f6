package anthropic

import (
	"slices"

	"github.com/belay-llm/belay/protocol/internal/schema"
	"github.com/belay-llm/belay/protocol/internal/wire"
	"github.com/belay-llm/belay/protocol/llm"
)

// tools leaves those that a search found for later, where the target can add them in
// mid-conversation. A longer list here would void its thinking, and its prompt cache.
func (t *translation) tools() {
	offered := t.Request.Tools
	if t.Rules.Has(llm.BindsThinking) && !t.Rules.Has(llm.NoInlineSystem|llm.PlainSchemas) && t.Takes("tool_addition") {
		offered, t.found = splitFound(t.Request)
	}
	if len(offered) == 0 {
		return
	}
	t.Key("tools").Open('[')
	for i, tool := range offered {
		t.tool(tool)
		if i == len(offered)-1 {
			t.mark()
		}
		t.Close('}')
	}
	t.Close(']')
	t.toolChoice()
	if len(t.found) > 0 {
		t.betas = append(t.betas, inlineToolsBeta)
	}
}

// splitFound sets apart the tools that came with a result which is still in the conversation.
func splitFound(request *llm.Request) (offered []llm.Tool, found map[string][]llm.Tool) {
	if !slices.ContainsFunc(request.Tools, func(tool llm.Tool) bool { return tool.FoundBy != "" }) {
		return request.Tools, nil
	}
	found = map[string][]llm.Tool{}
	answered := map[string]bool{}
	for _, message := range request.Messages {
		for _, part := range message.Parts {
			if part.Result != nil {
				answered[part.Result.CallID] = true
			}
		}
	}
	for _, tool := range request.Tools {
		if tool.FoundBy != "" && answered[tool.FoundBy] && len(offered) > 0 {
			found[tool.FoundBy] = append(found[tool.FoundBy], tool)
		} else {
			offered = append(offered, tool)
		}
	}
	return offered, found
}

// addTools follows a user's turn with the tools that its results found.
func (t *translation) addTools(turn llm.Message) {
	var tools []llm.Tool
	for _, part := range turn.Parts {
		if part.Result != nil {
			tools = append(tools, t.found[part.Result.CallID]...)
		}
	}
	if len(tools) == 0 {
		return
	}
	t.Raw(`{"role":"system","content":[`)
	for _, tool := range tools {
		t.Raw(`{"type":"tool_addition","tool":{"type":"tool_definition","definition":`)
		t.tool(tool)
		t.Close('}').Close('}').Close('}')
	}
	t.Close(']').Close('}')
}

// tool leaves a definition open for more fields.
func (t *translation) tool(tool llm.Tool) {
	t.Open('{')
	t.Describe(tool)
	input := wire.Trim(schema.ObjectRoot(tool.Schema))
	if tool.Strict {
		closed, ok := t.enforceable(input)
		if ok && t.strictTools < maxStrictTools {
			input = closed
			t.strictTools++
			t.Key("strict").Bool(true)
		} else {
			t.Notes.Dropped("tools[].strict")
		}
	}
	t.Key("input_schema").Raw(input)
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
