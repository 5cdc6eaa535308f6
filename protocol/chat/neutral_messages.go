package chat

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/internal/wire"
	"github.com/belay-llm/belay/protocol/llm"
)

func (c *conversion) messages(messages rawjson.Value) {
	c.Messages = make([]llm.Message, 0, messages.Len())
	for i, message := range messages.Items() {
		switch role := message.Get("role").Str(); role {
		case "assistant":
			c.Add(llm.Assistant, c.assistant(message, i)...)
		case "tool", "function":
			id := cmp.Or(message.Get("tool_call_id").Str(), c.legacyID)
			result := &llm.ToolResult{CallID: id, Parts: c.content(nil, message)}
			c.Add(llm.User, llm.Part{Kind: llm.ToolResultPart, Result: result})
		default:
			c.Add(wire.Roles[role], c.content(nil, message)...)
			if filled(message.Get("name")) {
				c.Notes.Dropped("messages[].name")
			}
			if filled(message.Get("tools")) {
				c.Refuse("tools inside a message")
			}
		}
	}
}

func (c *conversion) assistant(message rawjson.Value, index int) (parts []llm.Part) {
	if thought := wire.Literal(firstOf(message, "reasoning_content", "reasoning")); !thought.Empty() {
		parts = append(parts, llm.Part{Kind: llm.ThinkingPart, Text: thought})
	}
	if filled(message.Get("reasoning_details")) {
		c.Notes.Dropped("messages[].reasoning_details")
	}
	if filled(message.Get("audio")) {
		c.Refuse("audio in the conversation")
	}
	parts = wire.AppendText(c.content(parts, message), wire.Literal(message.Get("refusal")))
	for _, call := range message.Get("tool_calls").Items() {
		parts = append(parts, callPart(call, call.Get("id").Str()))
	}
	if call := firstOf(message, "function_call"); call.Exists() {
		c.legacyID = "call_legacy_" + strconv.Itoa(index)
		parts = append(parts, callPart(call, c.legacyID))
	}
	return parts
}

func callPart(call rawjson.Value, id string) llm.Part {
	body, input, custom := callBody(call)
	return llm.Part{Kind: llm.ToolCallPart, Call: &llm.ToolCall{
		ID:               id,
		Name:             body.Get("name").Str(),
		Arguments:        inputText(input),
		Custom:           custom,
		ThoughtSignature: thoughtSignature(call),
	}}
}

func (c *conversion) content(parts []llm.Part, message rawjson.Value) []llm.Part {
	content := message.Get("content")
	parts = wire.AppendText(parts, wire.Literal(content))
	for _, part := range content.Items() {
		switch kind := part.Get("type").Str(); kind {
		case "text", "input_text", "output_text", "refusal":
			parts = wire.AppendText(parts, wire.Literal(firstOf(part, "text", "refusal")))
		case "image_url":
			image := part.Get("image_url")
			media := c.media(cmp.Or(image.Str(), image.Get("url").Str()))
			media.Detail = image.Get("detail").Str()
			parts = append(parts, llm.Part{Kind: llm.ImagePart, Media: media})
		case "file":
			parts = append(parts, c.file(part.Get("file")))
		case "thinking", "redacted_thinking", "reasoning":
			c.Notes.Dropped(kind + " parts")
		default:
			c.Refuse("content other than text, images and files")
		}
		if part.Get("cache_control").Present() {
			c.Notes.Dropped("cache_control")
		}
	}
	return parts
}

func (c *conversion) file(file rawjson.Value) llm.Part {
	data := firstOf(file, "file_data", "file_url").Str()
	if data == "" {
		c.Refuse("a file that is given by file_id")
	}
	if !strings.Contains(data, ":") {
		data = wire.FileURL(data)
	}
	media := c.media(data)
	media.Name = file.Get("filename").Str()
	return wire.FilePart(media)
}

func (c *conversion) media(url string) *llm.Media {
	media, ok := wire.MediaAt(url)
	if !ok {
		c.Refuse("a data URL that is not base64")
	}
	return media
}
