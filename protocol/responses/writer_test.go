package responses_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/belay-llm/belay/protocol/internal/wiretest"
	"github.com/belay-llm/belay/protocol/llm"
)

func TestTakeOverAtEveryFrame(t *testing.T) {
	s, frames := streams(t), wiretest.Frames(sound)
	s.TakeOver(t, frames)
	for cut := 1; cut < len(frames); cut++ {
		events, _ := wiretest.Read(format.NewReader(s.Call), frames[:cut])
		live, writer := wiretest.Live(events), format.NewWriter(s.Call)
		stream := writer.KeepAlive(wiretest.Relay(nil, writer, live))
		stream = wiretest.Write(stream, writer, llm.Event{Kind: llm.Text, Text: "!"}, llm.Event{Kind: llm.Finish})
		for i, frame := range wiretest.Split(stream) {
			want{"sequence_number": strconv.Itoa(i)}.Check(t, []byte(frame.Data))
		}
		final, whole := s.See(t, stream).Message, ""
		for _, part := range gjson.GetBytes(final, texts).Array() {
			whole += part.Str
		}
		if whole != wiretest.Text(live, llm.Text)+"!" || strings.Contains(string(final), "PART") ||
			gjson.GetBytes(final, "id").Str != "resp_1" {
			t.Errorf("after %d frames the response is %s", cut, final)
		}
	}
}

func TestAKeepAliveAmidARelayRenumbersTheRest(t *testing.T) {
	s := streams(t)
	events, _ := wiretest.Read(format.NewReader(s.Call), wiretest.Frames(sound))
	writer := format.NewWriter(s.Call)
	stream := wiretest.Relay(writer.KeepAlive(wiretest.Relay(nil, writer, events[:4])), writer, events[4:])
	for i, frame := range wiretest.Split(stream) {
		want{"sequence_number": strconv.Itoa(i)}.Check(t, []byte(frame.Data))
	}
}

func TestWriterGoesOnInRelayedReasoning(t *testing.T) {
	s := streams(t)
	takeOver := func(stream string, signature *llm.Signature) []byte {
		events, _ := wiretest.Read(format.NewReader(s.Call), wiretest.Frames(opened+added(0, thinkStart)+stream))
		writer := format.NewWriter(s.Call)
		return s.See(t, wiretest.Write(
			wiretest.Relay(nil, writer, events),
			writer,
			llm.Event{Kind: llm.Start},
			llm.Event{
				Kind: llm.Thinking,
				Text: "m",
			},
			llm.Event{Kind: llm.ThinkingEnd, Signature: signature},
			llm.Event{Kind: llm.Finish},
		)).Message
	}
	want{"output.#.summary.#.text": `[["hm"]]`, "output.0.encrypted_content": `"belay1:anthropic:SIG"`}.
		Check(
			t,
			takeOver(
				event("reasoning_summary_text.delta", inThinking+`"delta":"h"`),
				&llm.Signature{Issuer: llm.Anthropic, Data: "SIG"},
			),
		)
	want{texts: `["hm"]`, "output.0.encrypted_content": "", "output.0.status": `"incomplete"`}.
		Check(t, takeOver(event("reasoning_text.delta", `"delta":"h"`), nil))
}

func TestStreamAndWholeAgree(t *testing.T) {
	answer := []llm.Event{
		{Kind: llm.Start, ID: "chatcmpl-1", Name: "other"},
		{Kind: llm.Thinking, Text: "t"},
		{Kind: llm.ThinkingEnd},
		{
			Kind: llm.Text,
			Text: "wor",
		},
		{Kind: llm.ThinkingEnd, Signature: &llm.Signature{Issuer: llm.Gemini, Data: "G"}},
		{Kind: llm.Text, Text: "ds"},
		{Kind: llm.Opaque, Name: string(llm.Anthropic), Text: `{"type":"server_tool_use"}`},
		{Kind: llm.Opaque, Name: string(llm.Responses), Text: "{\n\"type\":\"web_search_call\",\"id\":\"ws_1\"}"},
		{Kind: llm.ToolDone, Call: &llm.ToolCall{ID: "c1", Name: "wait"}},
		{
			Kind: llm.ToolDone,
			Call: &llm.ToolCall{ID: "c2", Name: "exec", Namespace: "functions", Custom: true, Arguments: "ls\n"},
		},
		{Kind: llm.ToolDone, Call: &llm.ToolCall{ID: "c3", Name: "tool_search", Arguments: `{"q":1}`}},
		{
			Kind:  llm.Finish,
			Stop:  llm.StopToolCalls,
			Usage: &llm.Usage{Input: 5, CacheRead: 20, CacheWrite: 3, Output: 8, Reasoning: 2},
		},
	}
	expected := want{
		"model":              `"other"`,
		"status":             `"completed"`,
		texts:                `["words"]`,
		"usage":              strings.TrimPrefix(usage, `"usage":`),
		"output.#.type":      `["reasoning","message","web_search_call","function_call","custom_tool_call","tool_search_call"]`,
		"output.#.arguments": `["{}",{"q":1}]`,
		"output.4.input":     `"ls\n"`,
		"output.4.namespace": `"functions"`,
	}
	s := streams(t)
	s.Call = wiretest.Parse(t, format, agentTurn)
	expected.Check(t, format.Whole(s.Call, answer))
	expected.Check(t, s.See(t, wiretest.Write(nil, format.NewWriter(s.Call), answer...)).Message)
	want{"status": `"incomplete"`, "incomplete_details.reason": `"max_output_tokens"`}.
		Check(t, format.Whole(s.Call, []llm.Event{{Kind: llm.Finish, Stop: llm.StopLimit}}))
}

func TestOnlyAnotherVendorsArgumentsAreDeclaredPlain(t *testing.T) {
	asks := wiretest.Parse(
		t,
		format,
		request(hello, `"tools":[{"type":"function","name":"f","parameters":{"properties":{"a":{"encrypted":true}}}}]`),
	)
	foreign := []llm.Event{{Kind: llm.ToolDone, Call: &llm.ToolCall{ID: "c", Name: "f"}}}
	own := func(item string) []llm.Event {
		answer, _, _ := format.ReadWhole([]byte(`{"output":[` + item + `]}`))
		return answer
	}
	const field = "output.0.encrypted_function_args"
	want{field: "[]"}.Check(t, format.Whole(asks, foreign))
	want{field: ""}.Check(t, format.Whole(streams(t).Call, foreign))
	want{field: "", "output.0.name": `"f"`}.Check(t, format.Whole(asks, own(call)))
	want{field: `["a"]`}.Check(t, format.Whole(asks, own(`{"encrypted_function_args":["a"],`+call[1:])))
}

func TestWhatTheWriterMintedNeverGoesUpstream(t *testing.T) {
	whole := format.Whole(streams(t).Call, []llm.Event{
		{
			Kind: llm.Thinking,
			Text: "t",
		},
		{Kind: llm.Text, Text: "a"},
		{Kind: llm.ToolDone, Call: &llm.ToolCall{ID: "c", Name: "f"}},
		{Kind: llm.Finish},
	})
	out, _ := format.Relay(
		wiretest.Parse(t, format, `{"model":"m","input":`+gjson.GetBytes(whole, "output").Raw+`}`),
		llm.Plan{},
	)
	want{"input.#.type": `["message","function_call"]`, "input.#.id": "[]"}.Check(t, out.Body)
}

func TestFailIsReadBySDKsAndByCodex(t *testing.T) {
	for class, code := range map[llm.Class]string{
		llm.ClassRateLimit:       `"server_error"`,
		llm.ClassQuota:           `"insufficient_quota"`,
		llm.ClassContextOverflow: `"context_length_exceeded"`,
		llm.ClassContentFilter:   `"invalid_prompt"`,
	} {
		frames := wiretest.Split(format.NewWriter(streams(t).Call).Fail(nil, &llm.Failure{Class: class, Message: "why"}))
		var names []string
		for _, frame := range frames {
			names = append(names, frame.Name)
		}
		if !slices.Equal(names, []string{"response.created", "response.in_progress", "error", "response.failed"}) {
			t.Fatalf("failed with %q", names)
		}
		want{"code": code, "message": `"why"`, "error.code": code, "error.message": `"why"`}.Check(t, []byte(frames[2].Data))
		want{
			"response.status": `"failed"`,
			"response.error":  `{"message":"why","code":` + code + `}`,
		}.Check(
			t,
			[]byte(frames[3].Data),
		)
	}
}
