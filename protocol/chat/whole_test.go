package chat

import (
	"errors"
	"fmt"
	"testing"

	"github.com/belay-llm/belay/protocol/llm"
)

func message(fields, reason string) string {
	return `{"index":0,"message":{"role":"assistant",` + fields + `},"finish_reason":"` + reason + `"}`
}

const wholeCall = `{"id":"a","type":"function","function":{"name":"f","arguments":"{}"}}`

var wholes = []struct{ name, choices, want, mended string }{
	{"plain", message(`"content":"a", "reasoning":"h", "x":1.0`, "stop"), "think:h thought text:a finished", ""},
	{"call", message(`"content":null,"tool_calls":[`+wholeCall+`]`, "tool_calls"), "a=f{} calls", ""},
	{
		"function_call",
		message(`"function_call":{"name":"f","arguments":"{}"}`, "function_call"),
		"call_MINTED=f{} calls",
		"",
	},
	{"refusal", message(`"refusal":"no"`, "content_filter"), "text:no blocked", ""},
	{"two choices", message(`"content":"a"`, "stop") + "," + message(`"content":"b"`, "length"), "text:a finished", ""},
	{"no role, index or finish", `{"message":{"content":"a"}}`, "text:a finished", message(`"content":"a"`, "stop")},
	{"no message", `{"finish_reason":"content_filter"}`, "blocked", message(`"content":null`, "content_filter")},
	{"content as parts", message(`"content":[{"type":"thinking","thinking":"h"},{"type":"text","text":"a"}]`, "stop"),
		"think:h thought text:a finished", message(`"content":"a","reasoning_content":"h"`, "stop")},
	{
		"loose calls",
		message(
			`"tool_calls":[{"id":"a","function":{"name":"f","arguments":""}},{"id":"a","function":{"name":"g","arguments":{"x":1}}}]`,
			"stop",
		),
		`a=f{} call_MINTED=g{"x":1} calls`,
		message(
			`"tool_calls":[`+wholeCall+`,{"id":"call_MINTED","type":"function","function":{"name":"g","arguments":"{\"x\":1}"}}]`,
			"tool_calls",
		),
	},
	{
		"a call cut by the limit",
		message(`"content":"a","tool_calls":[{"id":"b","function":{"name":"g","arguments":"{"}}]`, "length"),
		"text:a limit",
		message(`"content":"a"`, "length"),
	},
}

func TestReadWhole(t *testing.T) {
	for _, test := range wholes {
		t.Run(test.name, func(t *testing.T) {
			body := func(choices string) string {
				return "\n\n" + chunk(`"choices":[`+choices+`],"usage":{"prompt_tokens":1,"completion_tokens":2}`)
			}
			events, relay, err := Format{}.ReadWhole([]byte(body(test.choices)))
			if err != nil || events[0].Kind != llm.Start || summary(events) != test.want+" {1 0 0 2 0}" {
				t.Fatalf("got %s, %v", summary(events), err)
			}
			if test.mended != "" {
				sameJSON(t, string(relay), body(test.mended))
			} else if string(relay) != body(test.choices) {
				t.Errorf("a sound body became %s", relay)
			}
		})
	}
}

func TestReadWholeRejects(t *testing.T) {
	for body, want := range map[string]error{
		"": llm.ErrGarbled, "<html>": llm.ErrGarbled, `{"choices":[{"mess`: llm.ErrGarbled, `{"choices":[]}`: llm.ErrGarbled, `{"choices":[{}]}`: llm.ErrGarbled,
		`{"message":{"role":"assistant","content":"another protocol"}}`:                                          llm.ErrGarbled,
		chunk(`"choices":[` + message(`"tool_calls":[{"function":{"name":"f","arguments":"{"}}]`, "stop") + "]"): llm.ErrUnfinished,
	} {
		if _, _, err := (Format{}).ReadWhole([]byte(body)); !errors.Is(err, want) {
			t.Errorf("%s: %v", body, err)
		}
	}
}

func TestPartsOfPlainTextAreFlattenedWithoutThinking(t *testing.T) {
	const message = `{"choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":%s}}]}`
	_, relayed, _ := Format{}.ReadWhole(fmt.Appendf(nil, message, `[{"type":"text","text":"a"}]`))
	sameJSON(t, string(relayed), fmt.Sprintf(message, `"a"`))
}
