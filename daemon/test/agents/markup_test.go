//go:build e2e && linux

package agents

import (
	"testing"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
	"github.com/belay-llm/belay/protocol/llm"
)

func writesMarkup(markup fakeprovider.Markup) fakeprovider.Script {
	return func(call *fakeprovider.Call) fakeprovider.Step { return doTask(call).InMarkup(markup) }
}

func TestClineFinishesOnATargetThatWritesItsCallsAsMarkup(t *testing.T) {
	for _, markup := range []fakeprovider.Markup{fakeprovider.Hermes, fakeprovider.QwenXML} {
		t.Run(markup.Name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t, llm.Chat, writesMarkup(markup), llm.Chat)
			m.expectFinished(m.clineAt(m.Serve().URL, testbed.Token, "coding", make(chan struct{})))
			if m.second.Count() > 0 {
				t.Errorf("the fallback got %d calls", m.second.Count())
			}
		})
	}
}

func TestClineRunsNoMarkupWithoutBelay(t *testing.T) {
	t.Parallel()
	m := newMachine(t, llm.Chat, writesMarkup(fakeprovider.Hermes), llm.Chat)
	result := m.clineAt(m.firstURL, m.first.Key, "model-a", make(chan struct{}))
	if m.first.Count() == 0 || m.read("tally.txt") != "" {
		t.Errorf("after %d calls: %s", m.first.Count(), result)
	}
}
