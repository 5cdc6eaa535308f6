package responses_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/belay-llm/belay/protocol/internal/wiretest"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/sse"
)

const (
	usage = `"usage":{"input_tokens":28,"input_tokens_details":{"cached_tokens":20,"cache_write_tokens":3},"output_tokens":8,"output_tokens_details":{"reasoning_tokens":2},"total_tokens":36}`

	emptyText    = `{"type":"output_text","text":""}`
	wholeText    = `{"type":"output_text","text":"Hello","annotations":[{"type":"url_citation"}]}`
	summary      = `{"type":"summary_text","text":"hm"}`
	messageStart = `{"id":"msg_1","type":"message","role":"assistant","content":[]}`
	message      = `{"id":"msg_1","type":"message","role":"assistant","content":[` + wholeText + `]}`
	thinkStart   = `{"id":"rs_1","type":"reasoning","summary":[],"encrypted_content":"PART"}`
	thinking     = `{"id":"rs_1","type":"reasoning","summary":[` + summary + `],"encrypted_content":"ENC"}`
	callStart    = `{"id":"fc_1","type":"function_call","call_id":"c1","name":"f","arguments":""}`
	call         = `{"id":"fc_1","type":"function_call","call_id":"c1","name":"f","arguments":"{\"a\":1}"}`

	inThinking = `"item_id":"rs_1","output_index":0,"summary_index":0,`
	inText     = `"item_id":"msg_1","output_index":1,"content_index":0,`
	inCall     = `"item_id":"fc_1","output_index":2,`
)

func event(name, fields string) string { return `{"type":"response.` + name + `",` + fields + "}\n" }

func added(index int, item string) string {
	return event("output_item.added", fmt.Sprintf(`"output_index":%d,"item":%s`, index, item))
}

func done(index int, item string) string {
	return strings.Replace(added(index, item), ".added", ".done", 1)
}

func text(s string) string { return event("output_text.delta", inText+`"delta":"`+s+`"`) }

func input(s string) string {
	return event("function_call_arguments.delta", inCall+fmt.Sprintf(`"delta":%q`, s))
}

func completed(output string) string {
	return event("completed", `"response":{"id":"resp_1","status":"completed","output":[`+output+`],`+usage+`}`)
}

func stopped(reason string) string {
	return event(
		"incomplete",
		`"response":{"id":"resp_1","status":"incomplete","incomplete_details":{"reason":"`+reason+`"}}`,
	)
}

var (
	opened = event("created", `"response":{"id":"resp_1","model":"g","output":[]}`)
	sound  = numbered(opened + event("in_progress", `"response":{"id":"resp_1", "output":[]}`) +
		added(0, thinkStart) + event("reasoning_summary_part.added", inThinking+`"part":{"type":"summary_text","text":""}`) +
		event("reasoning_summary_text.delta", inThinking+`"delta":"hm"`) +
		event("reasoning_summary_text.done", inThinking+`"text":"hm"`) +
		event("reasoning_summary_part.done", inThinking+`"part":`+summary) + done(0, thinking) +
		added(1, messageStart) + event("content_part.added", inText+`"part":`+emptyText) + text("Hel") +
		event("novel", `"x": 1`) + text("lo") +
		event("output_text.done", inText+`"text":"Hello"`) + event("content_part.done", inText+`"part":`+wholeText) +
		done(1, message) +
		added(2, callStart) + input(`{"a"`) + input(`:1}`) +
		event("function_call_arguments.done", inCall+`"arguments":"{\"a\":1}"`) + done(2, call) +
		completed(thinking+","+message+","+call))
)

func numbered(lines string) (stream string) {
	for i, line := range slices.Collect(strings.Lines(lines)) {
		stream += fmt.Sprintf(`{"sequence_number":%d,%s`, i, line[1:])
	}
	return stream
}

func streams(t testing.TB) wiretest.Streams {
	return wiretest.Streams{Format: format, Call: wiretest.Parse(t, format, request(hello)), Client: accumulate}
}

func TestASoundStreamIsRelayedByteForByte(t *testing.T) {
	frames := wiretest.Frames(sound)
	nameless := slices.Clone(frames)
	for i := range nameless {
		nameless[i].Name = ""
	}
	for _, sent := range [][]sse.Event{frames, nameless} {
		events, relayed, err := streams(t).Check(t, sent)
		if err != nil || !slices.Equal(wiretest.Split(relayed), frames) {
			t.Fatalf("relayed %s (%v)", relayed, err)
		}
		if story := wiretest.Story(events); story != `~hm|sign:belay1:openai-responses:ENC|Hel|lo|f{"a":1}|calls` {
			t.Errorf("read %q", story)
		}
		if usage := *events[len(events)-1].Usage; usage != (llm.Usage{Input: 5, CacheRead: 20, CacheWrite: 3, Output: 8, Reasoning: 2}) {
			t.Errorf("counted %+v", usage)
		}
	}
}

const texts = "output.#.content.#.text|@flatten"

var quirks = map[string]struct {
	stream, story string
	want          want
}{
	"only deltas": {text("Hel") + text("lo") + completed(""), "Hel|lo|finished", want{texts: `["Hello"]`}},
	"only the final event": {
		completed(thinking + "," + message + "," + call),
		`~hm|sign:belay1:openai-responses:ENC|Hello|f{"a":1}|calls`,
		want{"id": `"resp_1"`, "output.#": "3"},
	},
	"only done events": {
		opened + done(0, message) + done(0, call) + completed(""),
		`Hello|f{"a":1}|calls`,
		want{"output": "[" + message + "," + call + "]"},
	},
	"the rest in a done": {
		opened + text("He") + event("output_text.done", inText+`"text":"Hell"`) + done(1, message) + completed(message),
		"He|ll|o|finished",
		want{texts: `["Hello"]`},
	},
	"dones without the text": {
		opened + text("Hi") + event("output_text.done", inText+`"text":""`) + done(1, messageStart) + completed(messageStart),
		"Hi|finished",
		want{texts: `["Hi"]`},
	},
	"a final without it": {
		opened + text("Hi") + done(1, strings.Replace(message, "Hello", "Hi", 1)) + completed(messageStart),
		"Hi|finished",
		want{texts: `["Hi"]`},
	},
	"arguments in the start": {
		opened + added(0, call) + done(0, callStart) + completed(""),
		`f{"a":1}|calls`,
		want{"output.0": call},
	},
	"no arguments and no ids": {
		opened + done(0, `{"type":"function_call","name":"f"}`) + completed(""),
		"f{}|calls",
		want{`output.#(call_id%"call_*").arguments`: `"{}"`},
	},
	"a new id in every frame": {
		opened + added(1, strings.Replace(messageStart, "msg_1", "x", 1)) + text("Hello") +
			done(1, strings.Replace(message, "msg_1", "y", 1)) +
			strings.Replace(
				completed(strings.Replace(message, "msg_1", "z", 1)),
				"resp_1",
				"resp_2",
				1,
			),
		"Hello|finished",
		want{"id": `"resp_1"`, "output.#.id": `["x"]`},
	},
	"no indices, and every done at the end": {
		event("created", `"response":{"id":"resp_1"}`) +
			event("output_item.added", `"item":{"id":"rs_1","type":"reasoning","summary":[],"content":[]}`) +
			event("reasoning_text.delta", `"item_id":"rs_1","delta":"t"`) + event(
			"output_item.added",
			`"item":`+messageStart,
		) +
			event("output_text.delta", `"item_id":"msg_1","delta":"Hello"`) +
			event("output_item.added", `"item":{"type":"function_call","call_id":"c1","name":"f"}`) + event(
			"function_call_arguments.delta",
			`"item_id":"c1","delta":"{}"`,
		) +
			event("output_item.added", `"item":{"type":"function_call","call_id":"c2","name":"g"}`) + event(
			"function_call_arguments.delta",
			`"item_id":"c2","delta":"{ }"`,
		) +
			event("output_item.done", `"item":{"id":"rs_1","type":"reasoning"}`) + event(
			"output_item.done",
			`"item":`+message,
		) +
			event("output_item.done", `"item":{"type":"function_call","call_id":"c1"}`) + event(
			"output_item.done",
			`"item":{"type":"function_call","call_id":"c2"}`,
		) + completed(
			"",
		),
		"~t|Hello|sign:|f{}|g{ }|calls",
		want{texts: `["t","Hello"]`},
	},
	"news before the start": {
		event("novel", `"x":1`) + `{"type":"keepalive"}` + "\n" + opened + `{"type":"ping"}` + "\n" + completed(""),
		"finished",
		want{"id": `"resp_1"`},
	},
	"a summary of no type": {
		opened + event("reasoning_summary_part.added", inThinking+`"part":{"text":""}`) + done(0, thinking) + completed(""),
		"~hm|sign:belay1:openai-responses:ENC|finished",
		nil,
	},
	"two summaries": {
		opened + done(0, `{"type":"reasoning","id":"r","summary":[`+summary+`,`+summary+`]}`) + completed(""),
		"~hm|~\n\nhm|sign:|finished",
		nil,
	},
	"a refusal": {
		opened + event("refusal.delta", inText+`"delta":"no"`) + stopped("content_filter"),
		"no|blocked",
		want{"output.0.content.0.refusal": `"no"`},
	},
	"a custom tool": {
		opened + done(0, `{"type":"custom_tool_call","call_id":"c","name":"exec","input":"(ls"}`) + completed(""),
		"exec(ls|calls",
		nil,
	},
	"a hosted tool": {
		opened + done(0, `{"type":"web_search_call","id":"ws_1"}`) + completed(""),
		`{"type":"web_search_call","id":"ws_1"}|finished`,
		nil,
	},
	"a call cut by the limit": {
		opened + added(2, callStart) + input(`{"a`) + stopped("max_output_tokens"),
		"limit",
		want{"output.0.status": `"incomplete"`},
	},
	"a call begun at the limit": {opened + added(2, callStart) + stopped("max_output_tokens"), "limit", nil},
}

func TestQuirksAreMended(t *testing.T) {
	for name, c := range quirks {
		t.Run(name, func(t *testing.T) {
			frames := wiretest.Frames(numbered(c.stream))
			events, relayed, err := streams(t).Check(t, frames)
			if err != nil || wiretest.Story(events) != c.story {
				t.Fatalf("read %q (%v)", wiretest.Story(events), err)
			}
			c.want.Check(t, streams(t).See(t, relayed).Message)
			streams(t).TakeOver(t, frames)
		})
	}
}

func TestBreaks(t *testing.T) {
	for stream, expected := range map[string]error{
		``:                        llm.ErrUnfinished,
		opened + done(0, message): llm.ErrUnfinished,
		opened + added(2, callStart) + input(`{"secret`) + done(2, callStart) + completed(""): llm.ErrUnfinished,
		opened + added(2, callStart) + input(`{"secret`) + completed(""):                      llm.ErrUnfinished,
		opened + `{"type":"response.output_text.delta","secret`:                               llm.ErrGarbled,
		opened + text("secret") + opened:                                                      llm.ErrGarbled,
		opened + done(0, `{"type":"function_call","arguments":"{}"}`):                         llm.ErrGarbled,
	} {
		_, _, err := streams(t).Check(t, wiretest.Frames(stream))
		if !errors.Is(err, expected) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gave %v, want %v", stream, err, expected)
		}
	}
}

func TestReportedErrors(t *testing.T) {
	for stream, expected := range map[string]want{
		`{"type":"error","code":"c","message":"m"}`:                                          {"error.code": `"c"`, "error.message": `"m"`},
		`{"type":"error","status":429,"error":{"code":"c","message":"m"}}`:                   {"error.code": `"c"`, "status": "429"},
		opened + event("failed", `"response":{"error":{"code":"c"},"output":[`+message+`]}`): {"@this": `{"error":{"code":"c"}}`},
		opened + event("failed", `"response":{"error":null}`):                                {"error.code": `"server_error"`},
		opened + stopped("upstream_fault"):                                                   {"error.code": `"upstream_fault"`},
	} {
		_, _, err := streams(t).Check(t, wiretest.Frames(stream))
		reported, ok := errors.AsType[*llm.ReportedError](err)
		if !ok {
			t.Fatalf("%s gave %v", stream, err)
		}
		expected.Check(t, []byte(reported.Body))
	}
}

func TestEndlessArgumentsAreGarbled(t *testing.T) {
	more := wiretest.Frames(input(strings.Repeat("a", 1<<20)))
	frames := slices.Concat(wiretest.Frames(opened+added(2, callStart)), slices.Repeat(more, 17))
	if _, err := wiretest.Read(format.NewReader(nil), frames); !errors.Is(err, llm.ErrGarbled) {
		t.Errorf("got %v", err)
	}
}

const wholeResponse = `{"id":"resp_1", "status":"completed","error":null,"output":[` + thinking + `,` + message + `,` + call + `],` + usage + `}`

func TestReadWhole(t *testing.T) {
	answer, relay, err := format.ReadWhole([]byte(wholeResponse))
	if err != nil || string(relay) != wholeResponse ||
		wiretest.Story(answer) != `~hm|sign:belay1:openai-responses:ENC|Hello|f{"a":1}|calls` {
		t.Errorf("read %s and %s (%v)", wiretest.Story(answer), relay, err)
	}
	_, relay, _ = format.ReadWhole([]byte(`{"output":[` + callStart + `]}`))
	want{"output.0.arguments": `"{}"`, "status": `"completed"`, "usage.total_tokens": "0"}.Check(t, relay)
	answer, _, _ = format.ReadWhole([]byte(`{"status":"queued","background":true,"output":[]}`))
	if wiretest.Story(answer) != "paused" {
		t.Errorf("read %s", wiretest.Story(answer))
	}
	for _, body := range []string{`<html>`, `{"choices":[]}`, `{"error":{"message":"m"}}`, `{"status":"in_progress","output":[]}`, wholeResponse[:60]} {
		_, _, err := format.ReadWhole([]byte(body))
		wiretest.CheckFault(t, err)
	}
}

func TestAPrefillInTheFinalFormAddsNoText(t *testing.T) {
	reader := format.NewReader(nil)
	var events []llm.Event
	for _, frame := range wiretest.Frames(opened + text("llo") + event("output_text.done", inText+`"text":"Hello"`) + done(1, message) + completed(message)) {
		var err error
		events, err = reader.Read(events, frame)
		if err != nil {
			t.Fatal(err)
		}
	}
	if story := wiretest.Story(events); story != "llo|finished" {
		t.Errorf("read %q", story)
	}
}

func TestPartsThatWereNeverOpenedStayApart(t *testing.T) {
	const delta = `{"type":"response.reasoning_summary_text.delta","item_id":"rs_1","summary_index":%d,"delta":"a"}` + "\n"
	events, _ := wiretest.Read(format.NewReader(nil), wiretest.Frames(fmt.Sprintf(delta+delta, 0, 1)))
	if got := wiretest.Text(events, llm.Thinking); got != "a\n\na" {
		t.Errorf("thought %q", got)
	}
}

func TestAReportedErrorKeepsOnlyANumericStatus(t *testing.T) {
	frames := wiretest.Frames(`{"type":"error","sequence_number":3,"status":"failed","status_code":429,"error":{}}`)
	_, err := wiretest.Read(format.NewReader(nil), frames)
	if reported, _ := errors.AsType[*llm.ReportedError](err); reported.Body != `{"error":{},"status_code":429}` {
		t.Errorf("reported %s", reported.Body)
	}
}
