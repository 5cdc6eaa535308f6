package splice

import (
	"slices"
	"testing"

	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

func TestWithheldThinkingIsShownAfterABreakUnlessItsBlockWillNotBe(t *testing.T) {
	progress := llm.Event{Kind: llm.ThinkingProgress}
	for _, test := range []struct {
		before llm.Event
		shown  bool
	}{
		{progress, true},
		{llm.Event{Kind: llm.Thinking, Text: "Hm."}, true},
		{llm.Event{Kind: llm.ThinkingEnd}, false},
		{llm.Event{Kind: llm.Text, Text: "So far."}, false},
	} {
		var sent []llm.Event
		m := NewMessage(rpc.HoldToolCalls, func(event llm.Event) { sent = append(sent, event) })
		for _, event := range []llm.Event{test.before, progress} {
			m.Begin(false, false)
			_, _ = m.Accept([]llm.Event{event})
		}
		want := []llm.Event{test.before}
		if test.shown {
			want = append(want, progress)
		}
		if !slices.Equal(sent, want) {
			t.Errorf("the client got %+v, want %+v", sent, want)
		}
	}
}
