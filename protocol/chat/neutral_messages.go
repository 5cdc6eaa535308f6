package chat

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/internal/wire"
	"github.com/belay-llm/belay/protocol/llm"
)

func (l *lifter) messages(messages rawjson.Value) {
	l.request.Messages = make([]llm.Message, 0, messages.Len())
	for i, message := range messages.Items() {
		var turn llm.Message
		switch role := message.Get("role").Str(); role {
		case "assistant":
			turn = llm.Message{Role: llm.Assistant, Parts: l.assistant(message, i)}
		case "tool", "function":
			result := &llm.ToolResult{
				CallID: cmp.Or(message.Get("tool_call_id").Str(), l.legacyID),
				Parts:  l.content(nil, message),
			}
			turn.Parts = []llm.Part{{Kind: llm.ToolResultPart, Result: result}}
		default:
			if turn.Parts = l.content(nil, message); isSystem(role) {
				turn.Role = llm.System
			}
			if filled(message.Get("name")) {
				l.notes.add("dropped messages[].name")
			}
			if filled(message.Get("tools")) {
				l.refuse("tools inside a message")
			}
		}
		if len(turn.Parts) > 0 {
			l.request.Messages = append(l.request.Messages, turn)
		}
	}
}

func (l *lifter) assistant(message rawjson.Value, index int) (parts []llm.Part) {
	if thought := quoted(firstOf(message, "reasoning_content", "reasoning")); !thought.Empty() {
		parts = append(parts, llm.Part{Kind: llm.ThinkingPart, Text: thought})
	}
	if filled(message.Get("reasoning_details")) {
		l.notes.add("dropped messages[].reasoning_details")
	}
	if filled(message.Get("audio")) {
		l.refuse("audio in the conversation")
	}
	parts = appendText(l.content(parts, message), message.Get("refusal"))
	for _, call := range message.Get("tool_calls").Items() {
		parts = append(parts, callPart(call, call.Get("id").Str()))
	}
	if call := firstOf(message, "function_call"); call.Exists() {
		l.legacyID = "call_legacy_" + strconv.Itoa(index)
		parts = append(parts, callPart(call, l.legacyID))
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

func (l *lifter) content(parts []llm.Part, message rawjson.Value) []llm.Part {
	content := message.Get("content")
	parts = appendText(parts, content)
	for _, part := range content.Items() {
		switch kind := part.Get("type").Str(); kind {
		case "text", "input_text", "output_text", "refusal":
			parts = appendText(parts, firstOf(part, "text", "refusal"))
		case "image_url":
			image := part.Get("image_url")
			media := l.media(cmp.Or(image.Str(), image.Get("url").Str()))
			media.Detail = image.Get("detail").Str()
			parts = append(parts, llm.Part{Kind: llm.ImagePart, Media: media})
		case "file":
			parts = append(parts, l.file(part.Get("file")))
		case "thinking", "redacted_thinking", "reasoning":
			l.notes.add("dropped " + kind + " parts")
		default:
			l.refuse("content other than text, images and files")
		}
		if part.Get("cache_control").Present() {
			l.notes.add("dropped cache_control")
		}
	}
	return parts
}

func appendText(parts []llm.Part, value rawjson.Value) []llm.Part {
	if text := quoted(value); !text.Empty() {
		return append(parts, llm.Part{Kind: llm.TextPart, Text: text})
	}
	return parts
}

func (l *lifter) file(file rawjson.Value) llm.Part {
	data := firstOf(file, "file_data", "file_url").Str()
	if data == "" {
		l.refuse("a file that is given by file_id")
	}
	if !strings.Contains(data, ":") {
		data = wire.FileURL(data)
	}
	media := l.media(data)
	media.Name = file.Get("filename").Str()
	return wire.FilePart(media)
}

func (l *lifter) media(url string) *llm.Media {
	inline, ok := strings.CutPrefix(url, "data:")
	if !ok {
		return &llm.Media{URL: url}
	}
	header, data, _ := strings.Cut(inline, ",")
	if !isBase64(data) {
		data = strings.Join(strings.Fields(data), "") // wrapped at a line length
		ok = isBase64(data)
	}
	if !ok || !strings.HasSuffix(header, ";base64") {
		l.refuse("a data URL that is not base64")
	}
	mediaType, _, _ := strings.Cut(header, ";")
	return &llm.Media{Type: strings.ToLower(mediaType), Base64: data}
}

// isBase64 admits both alphabets, and a few more bytes that are as safe between quotes.
func isBase64(data string) bool {
	for i := range len(data) {
		if c := data[i]; c-'+' > 'z'-'+' || c == '\\' {
			return false
		}
	}
	return true
}
