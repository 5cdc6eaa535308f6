package responses

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/internal/wire"
	"github.com/belay-llm/belay/protocol/llm"
)

func (c *conversion) conversation(root rawjson.Value) {
	c.add(llm.System, wire.AppendText(nil, wire.Literal(root.Get("instructions")))...)
	c.add(llm.User, wire.AppendText(nil, wire.Literal(root.Get("input")))...)
	for _, item := range root.Get("input").Items() {
		c.item(item)
	}
}

// add gathers the items of one step into one message, as the other protocols have them.
func (c *conversion) add(role llm.Role, parts ...llm.Part) {
	isResult := func(parts []llm.Part) bool { return len(parts) > 0 && parts[0].Kind == llm.ToolResultPart }
	if n := len(c.Messages); role == llm.Assistant || n > 0 && isResult(parts) && isResult(c.Messages[n-1].Parts) {
		c.Messages = wire.AppendTurn(c.Messages, role, parts...)
	} else {
		c.Add(role, parts...)
	}
}

func (c *conversion) item(item rawjson.Value) {
	switch kind, id := kindOf(item), item.Get("call_id").Str(); kind {
	case messageItem:
		c.message(item)
	case reasoningItem:
		c.reasoning(item)
	case functionCall, customCall:
		c.add(llm.Assistant, llm.Part{Kind: llm.ToolCallPart, Call: toolCall(item)})
	case "function_call_output", "custom_tool_call_output":
		c.result(id, c.parts(item.Get("output")))
	case "additional_tools":
		c.tools(item, "")
	case toolSearchCall:
		if id != "" && item.Get("execution").Str() != "server" {
			call := &llm.ToolCall{ID: id, Name: toolSearch, Arguments: cmp.Or(item.Get("arguments").Object(), "{}")}
			c.add(llm.Assistant, llm.Part{Kind: llm.ToolCallPart, Call: call})
		}
	case "tool_search_output":
		known := len(c.Tools)
		c.tools(item, "")
		for i := known; i < len(c.Tools); i++ {
			c.Tools[i].FoundBy = id
		}
		if id != "" && item.Get("execution").Str() != "server" {
			c.result(id, wire.AppendText(nil, llm.Quote("Tools found, and now available:"+cmp.Or(listTools(item), " none"))))
		}
	case "agent_message":
		heading := wire.AppendText(nil, llm.Quote("A message from the agent "+item.Get("author").Str()+":"))
		c.add(llm.User, append(heading, c.parts(item.Get("content"))...)...)
	case "configuration_update":
		c.setEffort(effortOf(item))
	case "current_time_reminder", "clock_call_output":
		now := cmp.Or(item.Get("current_time").Str(), item.Get("output").Str())
		c.add(llm.System, wire.TextPart(llm.Quote("The current time is "+now+".")))
	case "web_search_call", "clock_call", "reasoning_deadline":
		c.Notes.Dropped(kind + " items") // a search's gist is in the text that follows
	case itemReference:
		c.Fail(errForgotten)
	default:
		c.Refuse("an input item of type " + wire.Name(kind))
	}
}

// message keeps commentary apart from the text after it, which other protocols would run together.
func (c *conversion) message(item rawjson.Value) {
	role, parts := wire.Roles[roleOf(item)], c.parts(item.Get("content"))
	if n := len(c.Messages); n > 0 && len(parts) > 0 && item.Get("phase").Present() {
		before := c.Messages[n-1]
		if before.Role == role && slices.ContainsFunc(before.Parts, isContent) && parts[0].Kind == llm.TextPart {
			parts[0].Text = `"` + wire.Paragraph + parts[0].Text[1:]
		}
	}
	c.add(role, parts...)
}

func listTools(holder rawjson.Value) string {
	var list strings.Builder
	for _, tool := range holder.Get("tools").Items() {
		list.WriteString(cmp.Or(listTools(tool), "\n"+tool.Get("name").Str()))
	}
	return list.String()
}

func (c *conversion) result(callID string, parts []llm.Part) {
	if callID == "" {
		c.add(llm.User, parts...)
		return
	}
	c.add(llm.User, llm.Part{Kind: llm.ToolResultPart, Result: &llm.ToolResult{CallID: callID, Parts: parts}})
}

func toolCall(item rawjson.Value) *llm.ToolCall {
	name := nameOf(item)
	call := &llm.ToolCall{ID: item.Get("call_id").Str(), Name: name.name, Namespace: name.namespace}
	call.Custom = typeOf(item) == customCall
	if call.Custom {
		call.Arguments = item.Get("input").Str()
	} else {
		call.Arguments = cmp.Or(item.Get("arguments").Str(), "{}")
	}
	return call
}

func signatureOf(item rawjson.Value) *llm.Signature {
	return llm.SignatureFrom(llm.Responses, item.Get("encrypted_content").Str())
}

func (c *conversion) reasoning(item rawjson.Value) {
	parts := item.Get("content")
	if parts.Len() == 0 {
		parts = item.Get("summary")
	}
	var texts []llm.Quoted
	for _, part := range parts.Items() {
		texts = append(texts, wire.Literal(part.Get("text")))
	}
	if text, signature := wire.Join(paragraph, texts...), signatureOf(item); !text.Empty() || signature != nil {
		c.add(llm.Assistant, llm.Part{Kind: llm.ThinkingPart, Text: text, Signature: signature})
	}
}

func (c *conversion) parts(content rawjson.Value) []llm.Part {
	parts := wire.AppendText(nil, wire.Literal(content))
	for _, part := range content.Items() {
		switch kind := typeOf(part); kind {
		case "input_text", "output_text", "text":
			parts = wire.AppendText(parts, wire.Literal(part.Get("text")))
		case "refusal":
			parts = wire.AppendText(parts, wire.Literal(part.Get("refusal")))
		case "input_image":
			parts = append(parts, llm.Part{Kind: llm.ImagePart, Media: c.media(part, part.Get("image_url").Str())})
		case "input_file":
			parts = append(parts, wire.FilePart(c.file(part)))
		default:
			c.Refuse("content of type " + wire.Name(kind))
		}
	}
	return parts
}

func (c *conversion) file(part rawjson.Value) *llm.Media {
	data := part.Get("file_data").Str()
	if data != "" && !strings.HasPrefix(data, "data:") {
		data = wire.FileURL(data)
	}
	return c.media(part, cmp.Or(data, part.Get("file_url").Str()))
}

func (c *conversion) media(part rawjson.Value, address string) *llm.Media {
	media, ok := wire.MediaAt(address)
	if header, data, _ := strings.Cut(address, ","); !ok && !strings.HasSuffix(header, ";base64") {
		text, err := url.PathUnescape(data)
		media.Base64, ok = base64.StdEncoding.EncodeToString([]byte(text)), err == nil
	}
	switch {
	case address == "":
		c.Refuse("a file that is known only by its file_id")
	case !ok || media.URL == "" && media.Base64 == "":
		c.Refuse("an attachment whose data URL is malformed")
	}
	media.Name, media.Detail = part.Get("filename").Str(), part.Get("detail").Str()
	if media.Detail == "original" {
		media.Detail = "high" // the nearest that Chat has
	}
	return media
}
