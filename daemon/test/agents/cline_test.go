//go:build e2e && linux

package agents

import (
	"strings"
	"testing"
	"time"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
	"github.com/belay-llm/belay/protocol/llm"
)

// clineFaults cut only once Cline has shown the answer's first words. It retries a call that showed nothing.
var clineFaults = map[string]func(shown <-chan struct{}) fakeprovider.Script{
	"a cut in text": func(shown <-chan struct{}) fakeprovider.Script {
		return breaksOnce(fakeprovider.Break{At: fakeprovider.InText, After: shown}, healthy)
	},
	"a cut in a tool call": func(shown <-chan struct{}) fakeprovider.Script {
		return breaksOnce(fakeprovider.Break{At: fakeprovider.InToolCall, After: shown}, healthy)
	},
	"a lasting 429": func(<-chan struct{}) fakeprovider.Script {
		return always(fakeprovider.Refusal{Status: 429, RetryAfter: time.Minute})
	},
	"a lasting 503": func(<-chan struct{}) fakeprovider.Script { return always(noHealthyUpstream) },
}

// clineAt sets Cline up as a user would by hand, and gives it the task.
func (m *machine) clineAt(url, key, model string, shown chan<- struct{}) testbed.Result {
	cline := installed(m.t, "cline")
	m.Env["CLINE_SESSION_BACKEND_MODE"] = "local" // parallel tests must not share one hub
	if result := m.Start(m.Program(cline, "auth", "-p", "openai-compatible", "-k", key, "-m", model, "-b", url+"/v1")).
		Wait(); result.Status != 0 {
		m.t.Fatal(result)
	}
	task := m.Start(m.Program(cline, "--act", prompt))
	testbed.Await(
		m.t,
		"Cline's first words",
		func() bool { return task.Ended() || strings.Contains(task.Stdout(), opening[:10]) },
	)
	close(shown)
	return task.Wait()
}

func TestClineSurvivesBehindBelay(t *testing.T) {
	for name, fault := range clineFaults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shown := make(chan struct{})
			m := newMachine(t, llm.Chat, fault(shown), llm.Chat)
			m.expectFinished(m.clineAt(m.Serve().URL, testbed.Token, "coding", shown))
			if lasting := strings.Contains(name, "lasting"); lasting != (m.second.Count() > 0) {
				t.Errorf("the fallback got %d calls", m.second.Count())
			}
		})
	}
}

func TestClineFailsWithoutBelay(t *testing.T) {
	for name, fault := range clineFaults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shown := make(chan struct{})
			m := newMachine(t, llm.Chat, fault(shown), llm.Chat)
			result := m.clineAt(m.firstURL, m.first.Key, "model-a", shown)
			if m.first.Count() == 0 || len(m.first.Rejections()) > 0 {
				t.Fatalf("Cline never met the fault: %q\n%s", m.first.Rejections(), result)
			}
			if result.Status == 0 || m.read("tally.txt") != "" {
				t.Errorf("Cline got through on its own: %s", result)
			}
		})
	}
}
