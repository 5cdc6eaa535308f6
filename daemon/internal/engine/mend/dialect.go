package mend

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/belay-llm/belay/protocol/llm"
)

// dialect is how a protocol spells a history. Paths are gjson's, and each %s is a JSON string.
type dialect struct {
	// list holds the messages, and content a message's parts.
	list, content string
	assistant     string
	// userText and assistantText are parts. Where plainContent is set, content may be a string instead.
	userText, assistantText string
	plainContent            bool

	// callIDs finds the calls of a message, or the message itself.
	callIDs string
	// A result is a message, or with resultsAreParts a part of the user's. resultID and output are its fields.
	resultID, output string
	resultsAreParts  bool
	// result answers a call with a text.
	result string

	// imageData finds an image's bytes or address in a part, and imageType its media type, if that stands apart.
	imageData []string
	imageType string
}

// Gemini's calls have no ids. It is always translated to, which pairs calls and wraps arguments.
var dialects = map[llm.Protocol]dialect{
	llm.Chat: {
		list: "messages", content: "content", assistant: "assistant", plainContent: true,
		userText: `{"type":"text","text":%s}`, assistantText: `{"type":"text","text":%s}`,
		callIDs: "tool_calls.#.id", resultID: "tool_call_id", output: "content",
		result:    `{"role":"tool","tool_call_id":%s,"content":%s}`,
		imageData: []string{"image_url.url", "image_url"},
	},
	llm.Responses: {
		list: "input", content: "content", assistant: "assistant", plainContent: true,
		userText: `{"type":"input_text","text":%s}`, assistantText: `{"type":"output_text","text":%s}`,
		callIDs: "call_id", resultID: "call_id", output: "output",
		result:    `{"type":"function_call_output","call_id":%s,"output":%s}`,
		imageData: []string{"image_url", "file_id"},
	},
	llm.Anthropic: {
		list: "messages", content: "content", assistant: "assistant", plainContent: true,
		userText: `{"type":"text","text":%s}`, assistantText: `{"type":"text","text":%s}`,
		callIDs: `content.#(type=="tool_use")#.id`, resultID: "tool_use_id", output: "content", resultsAreParts: true,
		result:    `{"type":"tool_result","tool_use_id":%s,"is_error":true,"content":%s}`,
		imageData: []string{"source.data", "source.url", "source.file_id"}, imageType: "source.media_type",
	},
	llm.Gemini: {
		list: "contents", content: "parts", assistant: "model", userText: `{"text":%s}`, assistantText: `{"text":%s}`,
		imageData: []string{"inlineData.data", "fileData.fileUri"}, imageType: "inlineData.mimeType",
	},
}

// The roles besides the assistant's, whose name differs.
const (
	user   = "user"
	system = "system"
	tool   = "tool"
)

// role also gives one to the items of Responses, which have none.
func (d dialect) role(message gjson.Result) string {
	role, kind := message.Get("role").Str, message.Get("type").Str
	switch {
	case role == "developer" || kind == "additional_tools" || kind == "configuration_update":
		return system
	case role == "function" || role == "" && (strings.HasSuffix(kind, "_output") || strings.HasSuffix(kind, "_response")):
		return tool
	case role == "":
		return d.assistant
	}
	return role
}

func (d dialect) textPart(role, text string) gjson.Result {
	form := d.userText
	if role == d.assistant {
		form = d.assistantText
	}
	return gjson.Parse(fmt.Sprintf(form, quote(text)))
}

// parts reads content that may be a string, or absent.
func (d dialect) parts(role string, content gjson.Result) []gjson.Result {
	switch {
	case content.IsArray():
		return content.Array()
	case strings.TrimSpace(content.String()) == "":
		return nil
	}
	return []gjson.Result{d.textPart(role, content.String())}
}

func (d dialect) message(role, content string) gjson.Result {
	return gjson.Parse(`{"role":` + quote(role) + `,` + quote(d.content) + `:` + content + `}`)
}

// textContent is a string where it can be, since the strictest servers take nothing else.
func (d dialect) textContent(role, text string) string {
	if d.plainContent {
		return quote(text)
	}
	return "[" + d.textPart(role, text).Raw + "]"
}

func (d dialect) say(role, text string) gjson.Result {
	return d.message(role, d.textContent(role, text))
}

// join puts the content of first before that of second, and keeps the other fields of both.
func (d dialect) join(first, second gjson.Result) gjson.Result {
	a, b, role := first.Get(d.content), second.Get(d.content), d.role(first)
	content := array(append(d.parts(role, a), d.parts(role, b)...))
	if !a.IsArray() && !b.IsArray() {
		content = quote(strings.Trim(a.Str+"\n\n"+b.Str, "\n"))
	}
	for name, value := range second.ForEach {
		if known := first.Get(gjson.Escape(name.Str)); known.Type == gjson.Null || known.Raw == `""` {
			first = set(first, name.Str, value.Raw)
		} else if name.Str == "tool_calls" {
			first = set(first, name.Str, array(append(known.Array(), value.Array()...)))
		}
	}
	return set(first, d.content, content)
}
