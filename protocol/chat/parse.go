package chat

import (
	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/llm"
)

// Parse implements llm.Inbound.
func (Format) Parse(body []byte) (*llm.Call, error) {
	root, err := rawjson.ParseBytes(body)
	if err != nil {
		return nil, &llm.FieldError{Problem: "the request body is not valid JSON: " + err.Error()}
	}
	if fault := checkRequest(root); fault != nil {
		return nil, fault
	}
	format := root.Get("response_format", "type").Str()
	call := &llm.Call{
		Protocol:    llm.Chat,
		Body:        root,
		Model:       root.Get("model").Str(),
		Stream:      root.Get("stream").Bool(),
		HasTools:    firstOf(root, "tools", "functions").Exists(),
		Indivisible: root.Get("n").Int() > 1 || format != "" && format != "text" || filled(root.Get("audio")),
		TextBytes:   len(body),
		MaxOutput:   max(0, firstOf(root, "max_completion_tokens", "max_tokens").Int()),
	}
	for _, message := range root.Get("messages").Items() {
		measure(call, message)
		if call.Opening == "" && message.Get("role").Str() == "user" {
			call.Opening = opening(message)
		}
	}
	return call, nil
}

func measure(call *llm.Call, message rawjson.Value) {
	for _, part := range message.Get("content").Items() {
		switch kind := part.Get("type").Str(); kind {
		case "image_url", "file", "input_audio", "video_url":
			call.HasImages = call.HasImages || kind == "image_url"
			call.Attachments++
			call.TextBytes -= len(part.Raw())
		}
	}
	call.TextBytes -= len(message.Get("reasoning_details").Raw())
	for _, toolCall := range message.Get("tool_calls").Items() {
		call.TextBytes -= len(toolCall.Get("extra_content").Raw())
	}
}

// opening also undoes the list of one part into which agents turn a string to mark it.
func opening(message rawjson.Value) string {
	edit, content := rawjson.Edit(message), message.Get("content")
	deleteCacheMarks(edit, message)
	if text := content.At(0).Get("text"); text.Exists() && content.Len() == 1 {
		edit.Replace(content, text.Raw())
	}
	return edit.String()
}

func deleteCacheMarks(edit *rawjson.Editor, message rawjson.Value) (found bool) {
	found = edit.Delete(message, "cache_control")
	for _, list := range []string{"content", "tool_calls"} {
		for _, item := range message.Get(list).Items() {
			found = edit.Delete(item, "cache_control") || found
		}
	}
	return found
}
