package anthropic

import (
	"slices"
	"strings"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/internal/wire"
	"github.com/belay-llm/belay/protocol/llm"
)

// billingBlock opens Claude Code's system prompt. It is meant for Anthropic's
// servers and varies, so elsewhere it would only spoil the prompt cache.
const billingBlock = `"x-anthropic-billing-header:`

// tracesOfHostedTools are blocks whose gist is in the text that the model wrote after them.
var tracesOfHostedTools = []string{
	"server_tool_use", "web_search_tool_result", "web_fetch_tool_result",
	"tool_search_tool_result", "advisor_tool_result", "fallback",
}

func (c *conversion) conversation(root rawjson.Value) {
	messages := root.Get("messages")
	c.Messages = make([]llm.Message, 0, messages.Len()+1)
	system := c.parts(nil, root.Get("system"))
	if len(system) > 0 && strings.HasPrefix(string(system[0].Text), billingBlock) &&
		!strings.Contains(string(system[0].Text), `\n`) {
		system = system[1:]
		c.Notes.Dropped("the billing header in system")
	}
	c.Add(llm.System, system...)
	prompt, lastUser := len(c.Messages), 0
	for i, message := range messages.Items() {
		if roleOf(message) == "user" {
			lastUser = i
		}
	}
	for i, message := range messages.Items() {
		switch content := message.Get("content"); roleOf(message) {
		case "user":
			c.Add(llm.User, c.parts(nil, content)...)
		case "assistant":
			c.assistantMessage(content, prompt)
		default:
			c.systemMessage(message, i < lastUser)
		}
	}
}

// assistantMessage does what Anthropic does with a compaction block: its
// summary takes the place of everything after the system prompt.
func (c *conversion) assistantMessage(content rawjson.Value, prompt int) {
	parts := wire.AppendText(nil, wire.Literal(content))
	for _, block := range content.Items() {
		if typeOf(block) != "compaction" {
			parts = c.block(parts, block)
		} else if summary := wire.Literal(block.Get("content")); !summary.Empty() {
			c.Messages, parts = c.Messages[:prompt], nil
			c.Add(llm.User, wire.AppendText(nil, summary)...)
		} else if block.Get("encrypted_content").Present() {
			c.Refuse("an encrypted compaction block")
		}
	}
	c.Add(llm.Assistant, parts...)
}

func (c *conversion) systemMessage(message rawjson.Value, past bool) {
	if effort := message.Get("output_config", "effort").Str(); effort != "" {
		c.Effort = llm.Effort(effort)
	}
	parts := c.parts(nil, message.Get("content"))
	if !past || message.Get("clear_at").Str() != "next_user_message" {
		c.Add(llm.System, parts...)
	}
}

func (c *conversion) parts(parts []llm.Part, content rawjson.Value) []llm.Part {
	parts = wire.AppendText(parts, wire.Literal(content))
	for _, block := range content.Items() {
		parts = c.block(parts, block)
	}
	return parts
}

func (c *conversion) block(parts []llm.Part, block rawjson.Value) []llm.Part {
	switch kind := typeOf(block); kind {
	case "text":
		if block.Get("citations").Len() > 0 {
			c.Notes.Dropped("citations")
		}
		return wire.AppendText(parts, wire.Literal(block.Get("text")))
	case "tool_use":
		return append(parts, llm.Part{Kind: llm.ToolCallPart, Call: toolCall(block)})
	case "tool_result":
		return append(parts, llm.Part{Kind: llm.ToolResultPart, Result: &llm.ToolResult{
			CallID:  block.Get("tool_use_id").Str(),
			Parts:   c.parts(nil, block.Get("content")),
			IsError: block.Get("is_error").Bool(),
		}})
	case "thinking", "redacted_thinking":
		text := wire.Literal(block.Get("thinking"))
		return append(parts, llm.Part{Kind: llm.ThinkingPart, Text: text, Signature: signatureOf(block)})
	case "image":
		return c.attachment(parts, llm.ImagePart, block)
	case "document":
		return c.attachment(wire.AppendText(parts, wire.Literal(block.Get("context"))), llm.DocumentPart, block)
	case "search_result":
		heading := wire.Join("\n", wire.Literal(block.Get("title")), wire.Literal(block.Get("source")))
		return c.parts(wire.AppendText(parts, heading), block.Get("content"))
	case "tool_reference":
		return wire.AppendText(parts, llm.Quote("The tool "+block.Get("tool_name").Str()+" is now available."))
	case "tool_addition", "tool_removal":
		c.changeTools(kind, block.Get("tool"))
	default:
		if slices.Contains(tracesOfHostedTools, kind) {
			c.Notes.Dropped(kind + " blocks")
		} else {
			c.Refuse("a block of type " + wire.Name(kind))
		}
	}
	return parts
}

func toolCall(block rawjson.Value) *llm.ToolCall {
	call := &llm.ToolCall{ID: block.Get("id").Str(), Name: block.Get("name").Str(), Arguments: "{}"}
	if input := block.Get("input"); input.Present() {
		call.Arguments = input.Raw()
	}
	return call
}

// signatureOf is nil for a block of thinking that nobody signed.
func signatureOf(block rawjson.Value) *llm.Signature {
	if typeOf(block) != "redacted_thinking" {
		return llm.SignatureFrom(llm.Anthropic, block.Get("signature").Str())
	}
	signature := llm.SignatureFrom(llm.Anthropic, block.Get("data").Str())
	if signature != nil {
		signature.Redacted = true
	}
	return signature
}

func (c *conversion) changeTools(change string, tool rawjson.Value) {
	if definition := tool.Get("definition"); definition.Present() {
		c.tool(definition)
	} else {
		c.withdrawn[tool.Get("name").Str()] = change == "tool_removal"
	}
}

func (c *conversion) attachment(parts []llm.Part, kind llm.PartKind, block rawjson.Value) []llm.Part {
	source, title := block.Get("source"), block.Get("title")
	media := &llm.Media{Type: source.Get("media_type").Str(), Name: title.Str()}
	if block.Get("citations", "enabled").Bool() {
		c.Notes.Dropped("citations")
	}
	switch typeOf(source) {
	case "text":
		return wire.AppendText(parts, wire.Join("\n", wire.Literal(title), wire.Literal(source.Get("data"))))
	case "content":
		return c.parts(wire.AppendText(parts, wire.Literal(title)), source.Get("content"))
	case "url":
		media.URL = source.Get("url").Str()
	case "base64":
		data, ok := wire.Base64(source.Get("data").Str())
		media.Base64 = data
		if !ok {
			c.Refuse("an attachment whose data is not base64")
		}
	default:
		c.Refuse("an attachment with a source of type " + wire.Name(typeOf(source)))
	}
	return append(parts, llm.Part{Kind: kind, Media: media})
}
