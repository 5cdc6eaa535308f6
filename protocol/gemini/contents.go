package gemini

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/belay-llm/belay/protocol/internal/schema"
	"github.com/belay-llm/belay/protocol/internal/toolid"
	"github.com/belay-llm/belay/protocol/internal/wire"
	"github.com/belay-llm/belay/protocol/llm"
)

// unsignedCall is the signature that Gemini documents for calls that it did not make.
const unsignedCall = "skip_thought_signature_validator"

type pastCall struct {
	name     string
	position int
}

func (t *translator) conversation() {
	messages := t.request.Messages
	var system []llm.Part
	for ; len(messages) > 0 && messages[0].Role == llm.System; messages = messages[1:] {
		system = append(system, t.sendable(messages[0].Parts)...)
	}
	if slices.ContainsFunc(system, func(part llm.Part) bool { return part.Kind != llm.TextPart }) {
		t.refusal = &llm.UnsupportedError{Reason: "Gemini takes only text in a system prompt"}
	} else if len(system) > 0 {
		t.Raw(`"systemInstruction":{"parts":[`)
		t.parts(system)
		t.Close(']').Close('}')
	}

	t.Key("contents").Open('[')
	turns := t.turns(slices.Concat(messages, hiddenTurn(t.plan.Resume)))
	if len(turns) == 0 || turns[0].Role != llm.User {
		t.Raw(`{"role":"user","parts":[{"text":"Begin."}]}`)
		t.note("added an opening user turn")
	}
	for _, turn := range turns {
		if turn.Role == llm.Assistant {
			t.modelTurn(turn.Parts)
		} else {
			t.userTurn(turn.Parts)
		}
	}
	t.Close(']')
}

func hiddenTurn(resume *llm.Resume) []llm.Message {
	if resume == nil {
		return nil
	}
	return []llm.Message{
		{Role: llm.Assistant, Parts: []llm.Part{{Text: llm.Quote(resume.Delivered)}}},
		{Role: llm.User, Parts: []llm.Part{{Text: llm.Quote(resume.Prompt)}}},
	}
}

// turns merges neighbours, so that roles alternate and parallel calls and their responses stay together.
func (t *translator) turns(messages []llm.Message) []llm.Message {
	turns := make([]llm.Message, 0, len(messages))
	for _, message := range messages {
		if message.Role == llm.System {
			message.Role = llm.User
			t.note("sent a later system message as the user's")
		}
		switch parts, last := t.sendable(message.Parts), len(turns)-1; {
		case len(parts) == 0:
		case last >= 0 && turns[last].Role == message.Role:
			turns[last].Parts = append(turns[last].Parts, parts...)
		default:
			turns = append(turns, llm.Message{Role: message.Role, Parts: parts})
		}
	}
	return turns
}

// sendable is a copy of parts without empty text, which Gemini rejects, and
// without thinking, which it takes back only as the signatures of calls.
func (t *translator) sendable(parts []llm.Part) []llm.Part {
	return slices.DeleteFunc(slices.Clone(parts), func(part llm.Part) bool {
		if part.Kind == llm.ThinkingPart {
			t.note("dropped earlier thinking")
			return true
		}
		return part.Kind == llm.TextPart && part.Text.Empty()
	})
}

// parts writes the text, images and documents among parts.
func (t *translator) parts(parts []llm.Part) {
	for _, part := range parts {
		if part.Kind == llm.TextPart {
			t.Raw(`{"text":`).Raw(string(part.Text)).Close('}')
		} else if part.Media != nil {
			t.media(part)
		}
	}
}

func (t *translator) modelTurn(parts []llm.Part) {
	t.Raw(`{"role":"model","parts":[`)
	t.parts(parts)
	clear(t.calls)
	for _, part := range parts {
		if part.Kind != llm.ToolCallPart {
			continue
		}
		call := part.Call
		t.Raw(`{"functionCall":{`)
		t.identify(call.ID, call.Name)
		t.Key("args").Raw(schema.Arguments(call.Arguments)).Close('}')
		if signature := t.signature(call, len(t.calls) == 0); signature != "" {
			t.Key("thoughtSignature").Str(signature)
		}
		t.Close('}')
		t.calls[call.ID] = pastCall{call.Name, len(t.calls)}
	}
	t.Close(']').Close('}')
}

func (t *translator) identify(id, name string) {
	if t.takes("id") {
		t.Key("id").Str(toolid.Fit(id, maxCallID))
	}
	t.Key("name").Str(name)
}

// signature puts the placeholder on old steps too, so that a step's bytes do not change as it ages.
func (t *translator) signature(call *llm.ToolCall, first bool) string {
	signature := call.ThoughtSignature
	if signature == "" && t.plan.ThoughtSignature != nil {
		signature = t.plan.ThoughtSignature(call.ID)
	}
	switch {
	case signature != "" && !t.Has(llm.StripReasoning):
		return signature
	case first && t.takes("thoughtSignature"):
		t.note("added a placeholder thoughtSignature")
		return unsignedCall
	}
	return ""
}

// userTurn puts responses first, in the order of their calls, by which older models pair them.
func (t *translator) userTurn(parts []llm.Part) {
	var results []*llm.ToolResult
	for _, part := range parts {
		if part.Kind == llm.ToolResultPart {
			results = append(results, part.Result)
		}
	}
	slices.SortStableFunc(results, func(a, b *llm.ToolResult) int {
		return t.calls[a.CallID].position - t.calls[b.CallID].position
	})
	t.Raw(`{"role":"user","parts":[`)
	var beside []llm.Part
	for _, result := range results {
		beside = append(beside, t.response(result)...)
	}
	t.parts(beside)
	t.parts(parts)
	t.Close(']').Close('}')
}

// response returns the parts that must go beside it: only Gemini 3 and later take media inside one.
func (t *translator) response(result *llm.ToolResult) (beside []llm.Part) {
	call, known := t.calls[result.CallID]
	if !known {
		t.note("sent a tool result without a call as text")
		return t.sendable(slices.Concat([]llm.Part{{Text: `"A tool's result:"`}}, result.Parts))
	}
	field := "output"
	if result.IsError {
		field = "error"
	}
	t.Raw(`{"functionResponse":{`)
	t.identify(result.CallID, call.name)
	t.Key("response").Open('{').Key(field).Raw(`"`)
	var inside []llm.Part
	separator := ""
	for _, part := range result.Parts {
		if text, ok := documentText(part); ok {
			part = wire.TextPart(llm.Quote(text))
		}
		switch {
		case part.Kind == llm.TextPart && !part.Text.Empty():
			t.Buf = append(append(t.Buf, separator...), part.Text[1:len(part.Text)-1]...)
			separator = `\n\n`
		case part.Media == nil:
		case part.Media.URL == "" && t.Has(llm.NeedsThoughtSignature):
			inside = append(inside, part)
		default:
			beside = append(beside, part)
		}
	}
	t.Close('"').Close('}')
	if len(inside) > 0 {
		t.Key("parts").Open('[')
		t.parts(inside)
		t.Close(']')
	}
	t.Close('}').Close('}')
	return beside
}

// media writes a document of text as text, because Gemini takes few media types and no names.
func (t *translator) media(part llm.Part) {
	if text, ok := documentText(part); ok {
		t.Raw(`{"text":`).Str(text).Close('}')
		return
	}
	if part.Media.Name != "" {
		t.note("dropped a file's name")
	}
	kind := cmp.Or(part.Media.Type, guessType(part))
	if part.Media.URL != "" {
		t.Raw(`{"fileData":{"mimeType":`).Str(kind).Key("fileUri").Str(part.Media.URL)
	} else {
		t.Raw(`{"inlineData":{"mimeType":`).Str(kind).Raw(`"data":"`)
		t.Buf = append(append(t.Buf, part.Media.Base64...), '"')
	}
	t.Close('}').Close('}')
}

func documentText(part llm.Part) (text string, ok bool) {
	if part.Kind != llm.DocumentPart {
		return "", false
	}
	return wire.NamedText(part.Media)
}

// guessType supplies the media type, which Gemini requires and other protocols leave out beside a URL.
func guessType(part llm.Part) string {
	if part.Kind == llm.DocumentPart {
		return "application/pdf"
	}
	address, _, _ := strings.Cut(part.Media.URL, "?")
	switch extension := strings.ToLower(path.Ext(address)); extension {
	case ".png", ".webp", ".gif", ".heic", ".heif":
		return "image/" + extension[1:]
	}
	return "image/jpeg"
}
