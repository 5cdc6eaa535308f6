package anthropic

import (
	"cmp"
	"slices"
	"strings"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/internal/wire"
	"github.com/belay-llm/belay/protocol/llm"
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

func (t *translation) conversation(instruction llm.Quoted) {
	system, turns := t.arrange()
	if system = appendText(system, instruction); len(system) > 0 {
		t.Key("system").Open('[')
		t.blocks(system, true)
		t.Close(']')
	}
	t.Key("messages").Open('[')
	for i, turn := range turns {
		role := "user"
		if turn.Role == llm.Assistant {
			role = "assistant"
		}
		t.Open('{').Key("role").Str(role).Key("content").Open('[')
		// The last but one is where the previous request wrote its cache. Roles alternate.
		t.blocks(turn.Parts, turn.Role == llm.User && i >= len(turns)-4)
		t.Close(']').Close('}')
	}
	t.Close(']')
}

// arrange makes turns that alternate and begin with the user's. A system
// message after the first turn stays in its place, so that the prompt only ever grows at its end.
func (t *translation) arrange() (system []llm.Part, turns []llm.Message) {
	add := func(role llm.Role, part llm.Part) {
		if len(turns) == 0 || turns[len(turns)-1].Role != role {
			turns = append(turns, llm.Message{Role: role})
		}
		turns[len(turns)-1].Parts = append(turns[len(turns)-1].Parts, part)
	}
	for _, message := range t.request.Messages {
		for _, part := range message.Parts {
			switch {
			case !t.carries(part):
			case message.Role != llm.System:
				add(message.Role, part)
			case part.Kind != llm.TextPart:
				add(llm.User, part)
			case len(turns) == 0:
				system = append(system, part)
			default:
				add(llm.User, wire.TextPart(reminder(part.Text)))
			}
		}
	}
	if len(turns) == 0 || turns[0].Role != llm.User {
		turns = slices.Insert(turns, 0, llm.Message{Parts: appendText(nil, placeholder)})
	}
	if n := len(
		t.request.Messages,
	); turns[len(turns)-1].Role == llm.Assistant &&
		t.request.Messages[n-1].Role != llm.Assistant {
		add(llm.User, wire.TextPart(placeholder))
	}
	for _, turn := range turns {
		// Signed thinking must keep its place, so only what follows the last of it may move.
		movable := turn.Parts
		for i, part := range turn.Parts {
			if part.Kind == llm.ThinkingPart && turn.Role == llm.Assistant {
				movable = turn.Parts[i+1:]
			}
		}
		slices.SortStableFunc(movable, func(a, b llm.Part) int { return rank(a) - rank(b) })
	}
	return system, turns
}

// rank puts results first in a user's turn, and calls last in the assistant's.
func rank(part llm.Part) int {
	switch part.Kind {
	case llm.ToolResultPart:
		return -1
	case llm.ToolCallPart:
		return 1
	}
	return 0
}

// carries leaves out what the repairs would remove, which must not take a cache mark with it.
func (t *translation) carries(part llm.Part) bool {
	switch part.Kind {
	case llm.TextPart:
		return !wire.Blank(part.Text)
	case llm.ThinkingPart:
		signed := part.Signature != nil && part.Signature.Issuer == llm.Anthropic
		if !signed && !t.rules.Has(llm.NeedsReasoningContent) {
			t.notes.Dropped("thinking that this target cannot verify")
			return false
		}
	}
	return true
}

func (t *translation) blocks(parts []llm.Part, marked bool) {
	for i, part := range parts {
		t.Open('{')
		t.block(part)
		if marked && i == len(parts)-1 && part.Kind != llm.ThinkingPart {
			t.mark()
		}
		t.Close('}')
	}
}

func (t *translation) block(part llm.Part) {
	switch part.Kind {
	case llm.TextPart:
		t.Raw(`"type":"text"`).Key("text").Raw(string(cmp.Or(part.Text, `""`)))
	case llm.ImagePart:
		t.image(part.Media)
	case llm.DocumentPart:
		t.document(part.Media)
	case llm.ThinkingPart:
		writeThinking(&t.Builder, part.Text, part.Signature)
	case llm.ToolCallPart:
		t.Raw(`"type":"tool_use"`).Key("id").Str(part.Call.ID).Key("name").Str(part.Call.Name)
		t.Key("input").Raw(inputOf(part.Call))
	case llm.ToolResultPart:
		t.result(part.Result)
	}
}

func isRedacted(signature *llm.Signature) bool {
	return signature != nil && signature.Redacted && signature.Issuer == llm.Anthropic
}

func writeThinking(b *rawjson.Builder, text llm.Quoted, signature *llm.Signature) {
	if isRedacted(signature) {
		b.Raw(`"type":"redacted_thinking"`).Key("data").Str(signature.Data)
		return
	}
	b.Raw(`"type":"thinking"`).Key("thinking").Raw(string(cmp.Or(text, `""`)))
	b.Key("signature").Str(signature.For(llm.Anthropic))
}

// inputOf is always an object, although a history may hold arguments that are not.
func inputOf(call *llm.ToolCall) string {
	switch arguments := wire.Trim(call.Arguments); {
	case arguments == "":
		return "{}"
	case wire.IsObject(arguments):
		return arguments
	}
	return `{"input":` + rawjson.Quote(call.Arguments) + `}`
}

func (t *translation) result(result *llm.ToolResult) {
	t.Raw(`"type":"tool_result"`).Key("tool_use_id").Str(result.CallID)
	parts := slices.DeleteFunc(slices.Clone(result.Parts), func(part llm.Part) bool { return !t.carries(part) })
	if result.IsError {
		t.Key("is_error").Bool(true)
		if len(parts) == 0 {
			parts = appendText(nil, placeholder)
		}
	}
	if len(parts) > 0 {
		t.Key("content").Open('[')
		t.blocks(parts, false)
		t.Close(']')
	}
}

func (t *translation) image(media *llm.Media) {
	kind := strings.Replace(strings.ToLower(media.Type), "/jpg", "/jpeg", 1)
	if media.URL == "" && !slices.Contains(imageTypes, kind) {
		t.refuse("an image that is not PNG, JPEG, GIF or WebP")
	}
	t.Raw(`"type":"image"`)
	t.source(kind, media)
}

func (t *translation) document(media *llm.Media) {
	t.Raw(`"type":"document"`)
	if media.Name != "" {
		t.Key("title").Str(media.Name)
	}
	if media.URL != "" || media.Type == "application/pdf" {
		t.source(media.Type, media)
		return
	}
	text, ok := wire.DocumentText(media)
	if !ok {
		t.refuse("a document that is neither a PDF nor text")
	}
	t.Key("source").Open('{').Raw(`"type":"text","media_type":"text/plain"`).Key("data").Str(text).Close('}')
}

func (t *translation) source(kind string, media *llm.Media) {
	t.Key("source").Open('{')
	if media.URL != "" {
		t.Raw(`"type":"url"`).Key("url").Str(media.URL)
	} else {
		t.Raw(`"type":"base64"`).Key("media_type").Str(kind).Key("data").Str(media.Base64)
	}
	t.Close('}')
}
