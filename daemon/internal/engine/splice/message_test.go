package splice

import (
	"testing"

	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

func TestNoThinkingFollowsABlockThatWasClosed(t *testing.T) {
	var thought string
	m := NewMessage(rpc.HoldToolCalls, func(event llm.Event) { thought += event.Text })
	for _, text := range []string{"First.", "Second."} {
		m.Begin(false, false)
		_, _ = m.Accept([]llm.Event{{Kind: llm.Thinking, Text: text}, {Kind: llm.ThinkingEnd}})
	}
	if thought != "First." {
		t.Errorf("the client got %q", thought)
	}
}

func TestOnlyACallThatWasHeldCanBeMadeAgain(t *testing.T) {
	for hold, want := range map[rpc.Hold]bool{rpc.HoldToolCalls: true, rpc.HoldNone: false} {
		m := NewMessage(hold, func(llm.Event) {})
		m.Begin(false, false)
		_, _ = m.Accept([]llm.Event{{Kind: llm.ToolBegin}, {Kind: llm.ToolDone, Call: &llm.ToolCall{Name: "run"}}})
		if m.Resumable() != want {
			t.Errorf("with hold %s, resumable is %v", hold, !want)
		}
	}
}
