package wiretest_test

import (
	"strings"
	"testing"

	"github.com/belay-llm/belay/protocol/anthropic"
	"github.com/belay-llm/belay/protocol/chat"
	"github.com/belay-llm/belay/protocol/internal/wiretest"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/responses"
)

const hi = `{"model":"m","max_tokens":1,"input":"Hi","messages":[{"role":"user","content":"Hi"}]}`

// withheld are streams that stop inside thinking which shows no text.
var withheld = map[wiretest.Format]string{
	anthropic.Format{}: `{"type":"message_start","message":{"id":"msg_1","content":[],"usage":{}}}
		{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"","signature":""}}
		{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"","estimated_tokens":null}}
		{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"","estimated_tokens":50}}`,
	responses.Format{}: `{"type":"response.created","response":{"id":"resp_1","output":[]}}
		{"type":"response.output_item.added","output_index":0,"item":{"id":"rs_1","type":"reasoning","summary":[]}}`,
}

func TestEveryClientSeesWithheldThinkingBeginAndAdvance(t *testing.T) {
	events, _ := wiretest.Read(anthropic.Format{}.NewReader(nil), wiretest.Frames(withheld[anthropic.Format{}]))
	if len(events) != 3 || events[1].Kind != llm.ThinkingProgress || events[2].Usage.Reasoning != 50 {
		t.Fatalf("read %+v", events)
	}
	for format, shown := range map[llm.Inbound][]string{
		anthropic.Format{}: {"message_start", `{"type":"thinking"`, `"thinking":"","estimated_tokens":50`},
		responses.Format{}: {"response.created", `"type":"reasoning"`, "keepalive"},
		chat.Format{}:      {"assistant", `"reasoning_content":""`, `"reasoning_content":""`},
	} {
		writer := format.NewWriter(wiretest.Parse(t, format, hi))
		for i, event := range events {
			if got := string(writer.Write(nil, event)); !strings.Contains(got, shown[i]) {
				t.Errorf("%T shows %q, without %s", format, got, shown[i])
			}
		}
	}
}

func TestAnotherAttemptSignsTheThinkingThatABreakLeftOpen(t *testing.T) {
	for format, stream := range withheld {
		call := wiretest.Parse(t, format, hi)
		events, _ := wiretest.Read(format.NewReader(call), wiretest.Frames(stream))
		if last := events[len(events)-1]; last.Kind != llm.ThinkingProgress {
			t.Fatalf("%T read %+v last", format, last)
		}
		writer := format.NewWriter(call)
		sent := wiretest.Write(wiretest.Relay(nil, writer, events), writer,
			llm.Event{Kind: llm.Start}, llm.Event{Kind: llm.ThinkingProgress},
			llm.Event{Kind: llm.ThinkingEnd, Signature: &llm.Signature{Issuer: call.Protocol, Data: "SIG"}},
			llm.Event{Kind: llm.Text, Text: "Hello"}, llm.Event{Kind: llm.Finish})
		seen, err := wiretest.Read(format.NewReader(nil), wiretest.Split(sent))
		if story := wiretest.Story(seen); err != nil || story != "sign:belay1:"+string(call.Protocol)+":SIG|Hello|finished" {
			t.Errorf("%T: the client has %s (%v)", format, story, err)
		}
	}
}
