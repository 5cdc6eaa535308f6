package responses

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"strings"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/internal/wire"
	"github.com/belay-llm/belay/protocol/llm"
)

var roles = map[string]llm.Role{
	"user":      llm.User,
	"assistant": llm.Assistant,
	"system":    llm.System,
	"developer": llm.System,
}

func (c *conversion) conversation(root rawjson.Value) {
	c.add(llm.System, appendText(nil, wire.Literal(root.Get("instructions")))...)
	c.add(llm.User, appendText(nil, wire.Literal(root.Get("input")))...)
	for _, item := range root.Get("input").Items() {
		c.item(item)
	}
}

// add gathers the items of one step into one message, as the other protocols have them.
func (c *conversion) add(role llm.Role, parts ...llm.Part) {
	if len(parts) == 0 {
		return
	}
	if n := len(c.Messages); n > 0 && c.Messages[n-1].Role == role {
		last := &c.Messages[n-1]
		if role == llm.Assistant || (parts[0].Kind == llm.ToolResultPart && last.Parts[0].Kind == llm.ToolResultPart) {
			last.Parts = append(last.Parts, parts...)
			return
		}
	}
	c.Messages = append(c.Messages, llm.Message{Role: role, Parts: parts})
}

func (c *conversion) item(item rawjson.Value) {
	switch kind, id := kindOf(item), item.Get("call_id").Str(); kind {
	case messageItem:
		c.add(roles[roleOf(item)], c.parts(item.Get("content"))...)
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
			call := &llm.ToolCall{ID: id, Name: toolSearch, Arguments: cmp.Or(objectOrNone(item.Get("arguments")), "{}")}
			c.add(llm.Assistant, llm.Part{Kind: llm.ToolCallPart, Call: call})
		}
	case "tool_search_output":
		if c.tools(item, ""); id != "" && item.Get("execution").Str() != "server" {
			c.result(id, appendText(nil, llm.Quote("Tools found, and now available:"+cmp.Or(listTools(item), " none"))))
		}
	case "agent_message":
		heading := appendText(nil, llm.Quote("A message from the agent "+item.Get("author").Str()+":"))
		c.add(llm.User, append(heading, c.parts(item.Get("content"))...)...)
	case "configuration_update":
		c.Effort = cmp.Or(llm.Effort(item.Get("reasoning", "effort").Str()), c.Effort)
	case "web_search_call":
		c.notes.Dropped("web_search_call items") // their gist is in the text that follows
	default:
		c.refuse("an input item of type " + wire.Name(kind))
	}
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
	if call.Custom = typeOf(item) == customCall; call.Custom {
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

func appendText(parts []llm.Part, text llm.Quoted) []llm.Part {
	if text.Empty() {
		return parts
	}
	return append(parts, wire.TextPart(text))
}

func (c *conversion) parts(content rawjson.Value) []llm.Part {
	parts := appendText(nil, wire.Literal(content))
	for _, part := range content.Items() {
		switch kind := typeOf(part); kind {
		case "input_text", "output_text", "text":
			parts = appendText(parts, wire.Literal(part.Get("text")))
		case "refusal":
			parts = appendText(parts, wire.Literal(part.Get("refusal")))
		case "input_image":
			parts = append(parts, llm.Part{Kind: llm.ImagePart, Media: c.media(part, part.Get("image_url").Str())})
		case "input_file":
			parts = append(parts, wire.FilePart(c.file(part)))
		default:
			c.refuse("content of type " + wire.Name(kind))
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
	media := &llm.Media{Name: part.Get("filename").Str(), Detail: part.Get("detail").Str()}
	if media.Detail == "original" {
		media.Detail = "high" // the nearest that Chat has
	}
	inline, isInline := strings.CutPrefix(address, "data:")
	if !isInline {
		if media.URL = address; address == "" {
			c.refuse("a file that is known only by its file_id")
		}
		return media
	}
	header, data, ok := strings.Cut(inline, ",")
	media.Type, _, _ = strings.Cut(header, ";")
	if strings.HasSuffix(header, ";base64") {
		media.Base64, ok = wire.Base64(data)
	} else if text, err := url.PathUnescape(data); err == nil {
		media.Base64 = base64.StdEncoding.EncodeToString([]byte(text))
	}
	if !ok || media.Base64 == "" {
		c.refuse("an attachment whose data URL is malformed")
	}
	return media
}
