package chat

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/sse"
)

const (
	done     = doneMarker
	withUse  = `"stream":true,"stream_options":{"include_usage":true}`
	openCall = `{"index":0,"id":"a","type":"function","function":{"name":"f","arguments":""}}`
)

func args(s string) string { return tool(`{"index":0,"function":{"arguments":"` + s + `"}}`) }

var streams = []struct {
	name   string
	frames []string
	want   string
}{
	{
		"plain",
		[]string{role, text("a"), text("b"), finish("stop"), usageOnly, done},
		"text:a text:b finished {10 0 0 5 0}",
	},
	{"empty answer", []string{role, finish("stop"), done}, "finished"},
	{"no role", []string{text("a"), finish("stop"), done}, "text:a finished"},
	{
		"role in every chunk",
		[]string{role, delta(`"role":"assistant","content":"a"`), finish("stop"), done},
		"text:a finished",
	},
	{"no [DONE]", []string{role, text("a"), finish("stop")}, "text:a finished"},
	{"no finish", []string{role, text("a"), usageOnly, done}, "text:a finished {10 0 0 5 0}"},
	{"two finishes", []string{role, text("a"), finish("stop"), finish("stop"), done}, "text:a finished"},
	{"empty finish reason", []string{role, finish(""), text("a"), finish("length"), done}, "text:a limit"},
	{"filtered", []string{role, text("a"), finish("sensitive"), done}, "text:a blocked"},
	{"changing id", []string{role, strings.Replace(text("a"), "c1", "c2", 1), finish("stop"), done}, "text:a finished"},
	{
		"no id, index or delta",
		[]string{`{"choices":[{"delta":{"content":"a"}}]}`, `{"choices":[{"finish_reason":"stop"}]}`},
		"text:a finished",
	},
	{
		"index counts chunks",
		[]string{role, chunk(`"choices":[{"index":1,"delta":{"content":"a"}}]`), finish("stop")},
		"text:a finished",
	},
	{
		"Azure's prelude",
		[]string{`{"id":"","choices":[],"prompt_filter_results":[]}`, role, text("a"), finish("stop")},
		"text:a finished",
	},
	{
		"pings",
		[]string{"ping|{}", "", role, `{"type":"ping"}`, "null", "note|plain", text("a"), finish("stop"), done},
		"text:a finished",
	},
	{"error after the finish", []string{role, text("a"), finish("stop"), `{"error":{"message":"x"}}`}, "text:a finished"},
	{"garbage after the finish", []string{role, text("a"), finish("stop"), `{"id`}, "text:a finished"},
	{
		"null error",
		[]string{chunk(`"error":null,"base_resp":{"status_code":0},"choices":[{"index":0,"delta":{"content":"a"}}]`), done},
		"text:a finished",
	},
	{
		"a whole body as one event",
		[]string{chunk(`"choices":[{"message":{"content":"a"},"finish_reason":"stop"}]`)},
		"text:a finished",
	},
	{
		"the message repeated at the end",
		[]string{text("a"), chunk(`"choices":[{"message":{"content":"a"},"finish_reason":"stop"}]`)},
		"text:a finished",
	},
	{"refusal", []string{role, delta(`"content":null,"refusal":"no"`), finish("stop")}, "text:no finished"},
	{
		"content as parts",
		[]string{
			delta(
				`"content":[{"type":"thinking","thinking":[{"type":"text","text":"h"}]}]`,
			),
			delta(`"content":[{"type":"text","text":"a"}]`),
			done,
		},
		"think:h thought text:a finished",
	},
	{
		"reasoning in three fields",
		[]string{
			delta(
				`"reasoning_content":"1","reasoning":"1"`,
			),
			delta(`"reasoning":"2","reasoning_details":[{"type":"reasoning.text","text":"2"}]`),
			delta(`"reasoning_details":[{"type":"reasoning.summary","summary":"3"}]`),
			finish("stop"),
		},
		"think:1 think:2 think:3 thought finished",
	},

	{
		"usage in the finish",
		[]string{
			role,
			chunk(
				`"choices":[{"index":0,"delta":{},"finish_reason":"stop"}],"usage":{"prompt_tokens":10,"completion_tokens":5,` +
					`"prompt_tokens_details":{"cached_tokens":6,"cache_write_tokens":1},"completion_tokens_details":{"reasoning_tokens":2}}`,
			),
		},
		"finished {3 6 1 5 2}",
	},
	{
		"usage without choices",
		[]string{role, finish("stop"), `{"usage":{"prompt_tokens":10,"completion_tokens":5,"prompt_cache_hit_tokens":4}}`},
		"finished {6 4 0 5 0}",
	},
	{
		"usage in the choice",
		[]string{
			role,
			chunk(`"choices":[{"index":0,"finish_reason":"stop","usage":{"prompt_tokens":1,"completion_tokens":2}}]`),
		},
		"finished {1 0 0 2 0}",
	},
	{
		"reasoning outside the completion",
		[]string{
			role,
			finish("stop"),
			chunk(`"choices":[],"usage":{"prompt_tokens":1,"completion_tokens":2,"total_tokens":7,` +
				`"completion_tokens_details":{"reasoning_tokens":4}}`),
		},
		"finished {1 0 0 6 4}",
	},

	{"call", []string{role, tool(openCall), args(`{\"x\":`), args(`1}`), finish("tool_calls"), done}, `a=f{"x":1} calls`},
	{"stop after a call", []string{tool(openCall), args("{}"), finish("stop"), done}, "a=f{} calls"},
	{"call without a finish", []string{tool(openCall), args("{}"), done}, "a=f{} calls"},
	{"length after a whole call", []string{tool(openCall), args("{}"), finish("length")}, "a=f{} limit"},
	{"no arguments", []string{tool(openCall), finish("tool_calls")}, "a=f{} calls"},
	{
		"no arguments, in the finish",
		[]string{chunk(`"choices":[{"index":0,"delta":{"tool_calls":[` + openCall + `]},"finish_reason":"stop"}]`)},
		"a=f{} calls",
	},
	{
		"{} before the arguments",
		[]string{tool(`{"index":0,"id":"a","function":{"name":"f","arguments":"{}"}}`), args(`{\"x\":1}`), done},
		`a=f{"x":1} calls`,
	},
	{
		"null for arguments",
		[]string{tool(`{"index":0,"id":"a","function":{"name":"f","arguments":"null"}}`), done},
		"a=f{} calls",
	},
	{
		"arguments as an object",
		[]string{tool(`{"id":"a","function":{"name":"f","arguments":{"x":1}}}`), done},
		`a=f{"x":1} calls`,
	},
	{
		"no function object",
		[]string{tool(`{"index":0,"id":"a"}`), tool(`{"index":0,"name":"f","arguments":"{}"}`), done},
		`a=f{} calls`,
	},
	{
		"no index",
		[]string{
			tool(
				`{"id":"a","function":{"name":"f","arguments":"{"}}`,
			),
			tool(`{"function":{"arguments":"}"}}`),
			tool(`{"id":"b","function":{"name":"f"}}`),
			done,
		},
		"a=f{} b=f{} calls",
	},
	{
		"all at index 0",
		[]string{tool(openCall), args("{}"), tool(strings.Replace(openCall, `"a"`, `"b"`, 1)), args(`{\"y\":2}`), done},
		`a=f{} b=f{"y":2} calls`,
	},
	{
		"first index is 1",
		[]string{
			tool(`{"index":1,"id":"a","function":{"name":"f"}}`),
			tool(`{"index":1,"function":{"arguments":"{}"}}`),
			done,
		},
		"a=f{} calls",
	},
	{
		"interleaved",
		[]string{
			tool(
				openCall + `,{"index":1,"id":"b","function":{"name":"g","arguments":"{"}}`,
			),
			args(`{\"x\":1}`),
			tool(`{"index":1,"function":{"arguments":"}"}}`),
			done,
		},
		`a=f{"x":1} b=g{} calls`,
	},
	{
		"no ids, all at index 0",
		[]string{
			tool(
				`{"index":0,"function":{"name":"f","arguments":"{\"x\":\"}\\\"\"}"}}`,
			),
			tool(`{"index":0,"function":{"name":"f","arguments":"{\"x\":2}"}}`),
			done,
		},
		`call_MINTED=f{"x":"}\""} call_MINTED=f{"x":2} calls`,
	},
	{
		"one id for two calls",
		[]string{tool(openCall), args("{}"), tool(`{"index":1,"id":"a","function":{"name":"g"}}`), done},
		"a=f{} call_MINTED=g{} calls",
	},
	{
		"a new id for each piece",
		[]string{tool(openCall), tool(`{"index":0,"id":"z","function":{"arguments":"{}"}}`), done},
		"a=f{} calls",
	},
	{
		"repeated name and id",
		[]string{
			tool(
				`{"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\":"}}`,
			),
			tool(`{"index":0,"id":"a","function":{"name":"f","arguments":"{}}"}}`),
			tool(`{"index":0,"id":"","type":"","function":{"name":"","arguments":""}}`),
			done,
		},
		`a=f{"x":{}} calls`,
	},
	{
		"name in pieces",
		[]string{tool(openCall), tool(`{"index":0,"function":{"name":"oo","arguments":"{}"}}`), done},
		"a=foo{} calls",
	},
	{
		"the call repeated at the end",
		[]string{
			tool(openCall),
			args(`{\"x\":1}`),
			tool(`{"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\":1}"}}`),
			done,
		},
		`a=f{"x":1} calls`,
	},
	{"an empty entry", []string{text("a"), tool(`{"index":0,"function":{}}`), done}, "text:a finished"},
	{
		"a finish after each call",
		[]string{tool(openCall), finish("stop"), tool(`{"index":0,"id":"b","function":{"name":"g"}}`), finish("stop")},
		"a=f{} b=g{} calls",
	},
	{
		"Gemini's signature",
		[]string{tool(`{"id":"a","function":{"name":"f"},"extra_content":{"google":{"thought_signature":"SIG"}}}`), done},
		"a=f{}SIG calls",
	},
	{
		"function_call unasked",
		[]string{
			delta(`"function_call":{"name":"f","arguments":"{"}`),
			delta(`"function_call":{"arguments":"}"}`),
			finish("function_call"),
		},
		"call_MINTED=f{} calls",
	},
}

func TestEveryQuirkGivesTheSameWellFormedAnswerInBothLanes(t *testing.T) {
	call := mustParse(t, request(withUse))
	for _, test := range streams {
		t.Run(test.name, func(t *testing.T) {
			for _, relayTo := range []*llm.Call{call, nil} {
				events, err := read(relayTo, test.frames)
				if got := summary(events); err != nil || got != test.want {
					t.Fatalf("got %s, %v\nwant %s", got, err, test.want)
				}
				stream := relayFrames(Format{}.NewWriter(call), events)
				if relayTo == nil {
					stream = writeEvents(Format{}.NewWriter(call), stream, events...)
				}
				c := assemble(t, stream)
				c.agrees(t, events)
				if hasUsage := events[len(events)-1].Usage != nil; hasUsage != (c.usages == 1) {
					t.Errorf("%d usages in\n%s", c.usages, stream)
				}
			}
		})
	}
}

func frames(events []llm.Event) (data []string) {
	for _, event := range events {
		if event.Kind == llm.Frame {
			data = append(data, strings.TrimPrefix(event.Name+"|"+event.Text, "|"))
		}
	}
	return data
}

func TestSoundFramesAreRelayedByteForByte(t *testing.T) {
	odd := `{ "id": "c1", "x": 1.50, "choices": [ {"index": 0, "delta": {"content": "\u00e9", "y": []}} ] }`
	for name, test := range map[string]struct {
		fields string
		frames []string
	}{
		"unknown fields and events": {withUse, []string{role, odd, `status|{"message":"working"}`, tool(openCall), args("{}"), finish("tool_calls"), usageOnly, done}},
		"function_call when asked":  {`"functions":[{"name":"f"}]`, []string{role, delta(`"function_call":{"name":"f","arguments":"{ }"}`), finish("function_call"), done}},
		"custom tool": {"", []string{
			role, tool(`{"index":0,"id":"a","type":"custom","custom":{"name":"f","input":"x"}}`), tool(`{"index":0,"custom":{"input":"y"}}`), finish("tool_calls"), done,
		}},
		"two choices": {`"n":2`, []string{role, finish("stop"), chunk(`"choices":[{"index":1,"delta":{"role":"assistant","content":"b"},"finish_reason":"stop"}]`), done}},
	} {
		events, err := read(mustParse(t, request(test.fields)), test.frames)
		if got := frames(events); err != nil || !slices.Equal(got, test.frames) {
			t.Errorf("%s: %v\n got %q\nwant %q", name, err, got, test.frames)
		}
	}
}

func TestTheUsageChunkGoesOnlyToAClientThatAsked(t *testing.T) {
	events, _ := read(mustParse(t, request("")), []string{role, finish("stop"), usageOnly, done})
	if got := frames(events); slices.Contains(got, usageOnly) || summary(events) != "finished {10 0 0 5 0}" {
		t.Errorf("%q, %s", got, summary(events))
	}
}

func TestOneOfTwoChoicesIsNotAnAnswer(t *testing.T) {
	if _, err := read(mustParse(t, request(`"n":2`)), []string{role, finish("stop")}); !errors.Is(err, llm.ErrUnfinished) {
		t.Errorf("got %v", err)
	}
}

func TestALaterChoiceBeginsNoCallThatItWillNotEnd(t *testing.T) {
	second := chunk(`"choices":[{"index":1,"delta":{"tool_calls":[` + openCall + `]},"finish_reason":"tool_calls"}]`)
	events, err := read(mustParse(t, request(`"n":2`)), []string{role, second, finish("length")})
	if err != nil || summary(events) != "limit" ||
		slices.ContainsFunc(events, func(e llm.Event) bool { return e.Kind == llm.ToolBegin }) {
		t.Errorf("%v, %v", events, err)
	}
}

func TestMarksPrecedeAFramesOtherEvents(t *testing.T) {
	last := chunk(`"choices":[{"index":0,"delta":{"content":"a","tool_calls":[` + openCall + `]},"finish_reason":"stop"}]`)
	events, _ := read(mustParse(t, request("")), []string{last, done})
	var got []llm.EventKind
	for _, event := range events {
		got = append(got, event.Kind)
	}
	if want := []llm.EventKind{
		llm.Start,
		llm.ToolBegin,
		llm.Closing,
		llm.Text,
		llm.ToolDone,
		llm.Frame,
		llm.Frame,
		llm.Finish,
	}; !slices.Equal(
		got,
		want,
	) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestACallCutByTheLimitIsLeftOut(t *testing.T) {
	for _, cut := range []string{"", `{\"x`} {
		second := tool(`{"index":1,"id":"b","function":{"name":"g","arguments":"` + cut + `"}}`)
		events, err := read(nil, []string{tool(openCall), second, finish("length")})
		if err != nil || summary(events) != "a=f{} limit" {
			t.Errorf("%q: %s, %v", cut, summary(events), err)
		}
	}
}

func TestBreaks(t *testing.T) {
	for name, test := range map[string]struct {
		frames []string
		want   error
	}{
		"nothing":                {nil, llm.ErrUnfinished},
		"only [DONE]":            {[]string{done}, llm.ErrUnfinished},
		"early end":              {[]string{role, text("SECRET")}, llm.ErrUnfinished},
		"whole call, no finish":  {[]string{tool(openCall), args("{}")}, llm.ErrUnfinished},
		"finish in a call":       {[]string{tool(openCall), args(`{\"SECRET`), finish("tool_calls"), done}, llm.ErrUnfinished},
		"[DONE] in a call":       {[]string{tool(openCall), args(`{\"SECRET`), done}, llm.ErrUnfinished},
		"cut in a second call":   {[]string{tool(openCall), finish("stop"), tool(`{"id":"b","function":{"name":"g","arguments":"{"}}`)}, llm.ErrUnfinished},
		"arguments after finish": {[]string{tool(openCall), finish("stop"), args("{"), done}, llm.ErrGarbled},
		"nameless call":          {[]string{args("{}"), finish("stop")}, llm.ErrGarbled},
		"torn JSON":              {[]string{role, `{"choices":[{"delta":{"content":"SECRET`}, llm.ErrGarbled},
		"not an object":          {[]string{`["SECRET"]`}, llm.ErrGarbled},
		"choices of a bad kind":  {[]string{chunk(`"choices":[1]`)}, llm.ErrGarbled},
	} {
		events, err := read(nil, test.frames)
		if !errors.Is(err, test.want) || strings.Contains(err.Error(), "SECRET") ||
			strings.Contains(summary(events), "calls") {
			t.Errorf("%s: %s, %v", name, summary(events), err)
		}
	}
}

func TestFailuresInsideAnAnswerAreReportedWithoutOutput(t *testing.T) {
	const output = `"delta":{"content":"SECRET"},"message":{"content":"SECRET"}`
	for data, want := range map[string]string{
		`{"error":{"code":429},"choices":[{` + output + `}]}`:                                     `{"error":{"code":429}}`,
		`{"choices":[{` + output + `,"error":{"code":502}}]}`:                                     `{"error":{"code":502}}`,
		`{"error":"Unexpected endpoint"}`:                                                         "Unexpected endpoint",
		`{"base_resp":{"status_code":1008},"choices":null}`:                                       "1008",
		`{"object":"error","message":"too long"}`:                                                 "too long",
		`{"code":500,"msg":"busy"}`:                                                               "busy",
		`{"choices":[{` + output + `,"finish_reason":"error"}]}`:                                  `"code":"error"`,
		`{"choices":[{` + output + `,"finish_reason":"network_error"}]}`:                          `"code":"network_error"`,
		`{"choices":[{` + output + `,"finish_reason":"insufficient_system_resource"}]}`:           `"code":"insufficient_system_resource"`,
		`{"choices":[{"finish_reason":"stop","native_finish_reason":"MALFORMED_FUNCTION_CALL"}]}`: `"code":"MALFORMED_FUNCTION_CALL"`,
		`error|overloaded`:   `"message":"overloaded"`,
		`error|{"code":503}`: `{"error":{"code":503}}`,
	} {
		events, err := read(nil, []string{role, data})
		failures := []error{err}
		if data[0] == '{' {
			_, _, err = Format{}.ReadWhole([]byte(data))
			failures = append(failures, err)
		}
		for _, err := range failures {
			reported, ok := errors.AsType[*llm.ReportedError](err)
			if !ok || !strings.Contains(reported.Body, want) || strings.Contains(reported.Body+summary(events), "SECRET") {
				t.Errorf("%s gave %#v", data, err)
			}
		}
	}
}

func TestEndlessArgumentsAreGarbled(t *testing.T) {
	reader, megabyte := &reader{}, args(strings.Repeat("x", 1<<20))
	_, err := reader.Read(nil, sse.Event{Data: tool(openCall)})
	sent := 0
	for ; err == nil && sent < 20; sent++ {
		_, err = reader.Read(nil, sse.Event{Data: megabyte})
	}
	if !errors.Is(err, llm.ErrGarbled) || sent != 16 {
		t.Errorf("after %d MiB: %v", sent, err)
	}
}

func TestOpenRoutersSignedReasoningSurvivesAnotherProtocol(t *testing.T) {
	detail := func(fields string) string { return delta(`"reasoning_details":[{` + fields + `}]`) }
	events, _ := read(nil, []string{
		detail(
			`"type":"reasoning.text","text":"a"`,
		),
		detail(`"type":"reasoning.text","text":"b"`),
		detail(`"type":"reasoning.text","signature":"S"`),
		detail(`"type":"reasoning.encrypted","data":"D"`),
		text("x"),
		done,
	})
	end := events[slices.IndexFunc(events, func(e llm.Event) bool { return e.Kind == llm.ThinkingEnd })]
	returned := llm.SignatureFrom(llm.Anthropic, end.Signature.For(llm.Anthropic))
	body, _ := translate(t, llm.Request{Messages: []llm.Message{
		turn(llm.Assistant, llm.Part{Kind: llm.ThinkingPart, Text: `"ab"`, Signature: returned}, words("x")),
	}}, llm.Rules{})
	sameJSON(t, body, request(`"messages":[{"role":"assistant","content":"x","reasoning_details":[
		{"type":"reasoning.text","text":"ab","signature":"S"},{"type":"reasoning.encrypted","data":"D"}]}]`))
}
