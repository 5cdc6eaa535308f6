package splice

import (
	"slices"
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

// play breaks an answer off after its first text, and gives the fault of each continuation that obeys and then finishes.
func play(first string, callBegun bool, continuations ...string) (m *Message, faults []error) {
	m = NewMessage(rpc.HoldToolCalls, func(llm.Event) {})
	m.Begin(false, false)
	_, _ = m.Accept([]llm.Event{{Kind: llm.Text, Text: first}})
	if callBegun {
		_, _ = m.Accept([]llm.Event{{Kind: llm.ToolBegin}})
	}
	for _, text := range continuations {
		m.Begin(false, false)
		said := quoteOf(m.attempt.seam) + text
		_, err := m.Accept([]llm.Event{{Kind: llm.Text, Text: said}, {Kind: llm.Finish}})
		faults = append(faults, err)
	}
	return m, faults
}

func TestAContinuationMustAddSomethingAndKeepItsCall(t *testing.T) {
	const whole, half = "The counter is never reset, so I will mend it.", "The counter is never reset, so I will"
	for name, c := range map[string]struct {
		first string
		call  bool
		said  []string
		want  []error
		spare bool
	}{
		"text that was whole":     {whole, false, []string{"", ""}, []error{ErrNothingNew, nil}, true},
		"half a sentence, once":   {half, false, []string{""}, []error{ErrNothingNew}, false},
		"half a sentence, twice":  {half, false, []string{"", ""}, []error{ErrNothingNew, ErrNothingNew}, true},
		"half, and then the rest": {half, false, []string{"", " go."}, []error{ErrNothingNew, nil}, false},
		"open code":               {"```\n" + whole, false, []string{"", ""}, []error{ErrNothingNew, ErrNothingNew}, true},
		"a forgotten call":        {whole, true, []string{"", ""}, []error{ErrCallMissing, ErrCallMissing}, false},
		"a change of mind": {
			whole, true, []string{" No.", " Not so.", " Done."}, []error{ErrCallMissing, ErrCallMissing, nil}, false,
		},
	} {
		if m, got := play(c.first, c.call, c.said...); !slices.Equal(got, c.want) || m.HasSpare() != c.spare {
			t.Errorf("%s: %v, with a spare: %v", name, got, m.HasSpare())
		}
	}
}

func TestAContinuationThatBreaksInItsTurnStillAdvances(t *testing.T) {
	const first = "The counter is never reset, so the fourth failure"
	for said, want := range map[string]string{
		" of the day ends the loop":        " of the day ends the loop",
		"Got it! One moment, please":       "",
		"ok, counter is never reset, so t": "",
	} {
		m, _ := play(first, false)
		m.Begin(false, false)
		_, _ = m.Accept([]llm.Event{{Kind: llm.Text, Text: said}})
		m.End(false)
		if got := m.text.String(); got != first+want {
			t.Errorf("after %q: %q", said, got)
		}
	}
}
