package chat

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/belay-llm/belay/protocol/internal/toolid"
	"github.com/belay-llm/belay/protocol/llm"
)

func turn(role llm.Role, parts ...llm.Part) llm.Message { return llm.Message{Role: role, Parts: parts} }
func words(text string) llm.Part                        { return llm.Part{Text: llm.Quote(text)} }
func calling(call llm.ToolCall) llm.Part                { return llm.Part{Kind: llm.ToolCallPart, Call: &call} }
func result(id string, parts ...llm.Part) llm.Part {
	return llm.Part{Kind: llm.ToolResultPart, Result: &llm.ToolResult{CallID: id, Parts: parts}}
}

func translate(t *testing.T, request llm.Request, rules llm.Rules) (body string, notes []string) {
	t.Helper()
	if request.Messages == nil {
		request.Messages = []llm.Message{turn(llm.User, words("Hi"))}
	}
	out, err := Format{}.Translate(&request, llm.Plan{Model: "m", Rules: rules})
	if err != nil {
		t.Fatal(err)
	}
	return string(out.Body), out.Notes
}

func TestTranslateAConversation(t *testing.T) {
	long := strings.Repeat("x", 41)
	image := llm.Part{Kind: llm.ImagePart, Media: &llm.Media{Type: "image/png", Base64: "AAAA", Detail: "original"}}
	failed := result("b", words("gone"))
	failed.Result.IsError = true
	body, notes := translate(t, llm.Request{Notes: []string{"earlier"}, Messages: []llm.Message{
		turn(llm.System, words("S1")),
		turn(llm.System, words(`"S2"`)),
		turn(llm.User, words("a"), words("b")),
		turn(
			llm.Assistant,
			llm.Part{Kind: llm.ThinkingPart, Text: `"h"`, Signature: &llm.Signature{Issuer: llm.Anthropic, Data: "S"}},
		),
		turn(llm.Assistant, calling(llm.ToolCall{ID: long, Name: "f", ThoughtSignature: "SIG"})),
		turn(llm.Assistant, calling(llm.ToolCall{ID: "b", Name: "f", Arguments: `{"cut`})),
		turn(llm.User, result(long, words("r"), image)),
		turn(llm.User, words("next"), failed),
		turn(llm.Assistant, llm.Part{Kind: llm.ThinkingPart, Text: `"own"`}, words("do"), words("ne")),
		turn(llm.User, llm.Part{Kind: llm.DocumentPart, Media: &llm.Media{Type: "text/plain", Base64: "aGk="}},
			llm.Part{Kind: llm.DocumentPart, Media: &llm.Media{Type: "application/pdf", Base64: "BBBB"}}),
	}}, llm.Rules{})
	sameJSON(
		t,
		body,
		request(strings.ReplaceAll(`"messages":[{"role":"system","content":"S1\n\n\"S2\""},{"role":"user","content":"a\n\nb"},
		{"role":"assistant","content":null,"tool_calls":[{"id":"FIT","type":"function","function":{"name":"f","arguments":"{}"}},
			{"id":"b","type":"function","function":{"name":"f","arguments":"{\"input\":\"{\\\"cut\"}"}}]},
		{"role":"tool","tool_call_id":"FIT","content":"r\n\n(See the attachment in the next message.)"},
		{"role":"tool","tool_call_id":"b","content":"The tool failed.\n\ngone"},
		{"role":"user","content":[{"type":"text","text":"Attached to the tool result above:"},
			{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}},{"type":"text","text":"next"}]},
		{"role":"assistant","content":"done","reasoning_content":"own"},
		{"role":"user","content":[{"type":"text","text":"hi"},{"type":"file","file":{"filename":"document.pdf","file_data":"data:application/pdf;base64,BBBB"}}]}]`,
			"FIT", toolid.Fit(long, 40))),
	)
	if notes[0] != "earlier" || !slices.Contains(notes, "dropped another vendor's thinking") {
		t.Errorf("notes %q", notes)
	}
}

func TestTranslateParameters(t *testing.T) {
	for _, test := range []struct {
		request llm.Request
		rules   llm.Rules
		want    string
	}{
		{llm.Request{Stream: true, MaxOutput: 5, Temperature: new(0.0), TopP: new(0.5), TopK: new(3), Stop: []llm.Quoted{`"x"`}}, llm.Rules{},
			withUse + `,"max_tokens":5,"temperature":0,"top_p":0.5,"stop":["x"]`},
		{llm.Request{Stream: true, MaxOutput: 50, Temperature: new(1.0)},
			llm.Rules{Quirks: llm.WantsMaxCompletionTokens | llm.NoSampling, MaxOutput: 9, Drop: []string{"stream_options"}}, `"stream":true,"max_completion_tokens":9`},
		{llm.Request{Effort: llm.EffortMax}, llm.Rules{}, `"reasoning_effort":"high"`},
		{llm.Request{Effort: llm.EffortNone}, llm.Rules{}, ""},
		{llm.Request{Effort: llm.EffortNone}, llm.Rules{Efforts: []llm.Effort{"none", "high"}}, `"reasoning_effort":"none"`},
		{llm.Request{ToolChoice: llm.ToolChoice{Mode: llm.ToolsNone}, SerialTools: true}, llm.Rules{}, ""},
		{llm.Request{
			Tools:      []llm.Tool{{Name: "f", Description: `"d"`, Schema: `{"type":"object"}`, Strict: true}, {Name: "g"}},
			ToolChoice: llm.ToolChoice{Mode: llm.ToolsNamed, Name: "f"}, SerialTools: true,
		}, llm.Rules{}, `"tools":[{"type":"function","function":{"name":"f","description":"d","parameters":{"type":"object","properties":{}},"strict":true}},
			{"type":"function","function":{"name":"g","parameters":{"type":"object","properties":{}}}}],
			"tool_choice":{"type":"function","function":{"name":"f"}},"parallel_tool_calls":false`},
		{llm.Request{Output: &llm.OutputFormat{}}, llm.Rules{}, `"response_format":{"type":"json_object"}`},
		{llm.Request{Output: &llm.OutputFormat{Schema: "{}", Strict: true}}, llm.Rules{},
			`"response_format":{"type":"json_schema","json_schema":{"name":"response","strict":true,"schema":{}}}`},
	} {
		body, _ := translate(t, test.request, test.rules)
		sameJSON(t, body, request(test.want))
	}
}

func TestTranslateRefusesMediaThatItCannotCarry(t *testing.T) {
	for _, message := range []llm.Message{
		turn(llm.User, llm.Part{Kind: llm.DocumentPart, Media: &llm.Media{URL: "https://a.test/b.pdf"}}),
		turn(llm.Assistant, llm.Part{Kind: llm.ImagePart, Media: &llm.Media{Base64: "AAAA"}}),
	} {
		_, err := Format{}.Translate(&llm.Request{Messages: []llm.Message{message}}, llm.Plan{})
		if _, ok := errors.AsType[*llm.UnsupportedError](err); !ok {
			t.Errorf("%+v: %v", message, err)
		}
	}
}
