package wire

import (
	"errors"
	"strings"
	"testing"

	"github.com/belay-llm/belay/protocol/llm"
)

func TestOnlyBlanksBetweenTokensAreEndless(t *testing.T) {
	for opening, want := range map[string]bool{`{"a":"b"`: true, `{"a":"\\"`: true, `{"a":"b`: false, `{"a":"\"`: false} {
		var n Nesting
		err := n.Scan(opening)
		for range mostBlanks {
			err = n.Scan(" \n")
		}
		if errors.Is(err, llm.ErrGarbled) != want {
			t.Errorf("after %s: %v", opening, err)
		}
	}
	var indented Nesting
	if err := indented.Scan("{" + strings.Repeat("\n    1,", mostBlanks) + "\n "); err != nil {
		t.Error(err)
	}
}

func TestAReasonIsKeptOnlyIfItSaysMoreThanTheStop(t *testing.T) {
	for _, c := range []struct {
		reason string
		stop   llm.Stop
		kept   bool
	}{
		{"tool_use", llm.StopFinished, true},
		{"tool_use", llm.StopToolCalls, false},
		{"model_context_window_exceeded", llm.StopLimit, true},
		{"length", llm.StopLimit, false},
		{"stop", llm.StopFinished, false},
	} {
		if got := Unsaid(c.reason, c.stop); (got == c.reason) != c.kept {
			t.Errorf("%+v gave %q", c, got)
		}
	}
}
