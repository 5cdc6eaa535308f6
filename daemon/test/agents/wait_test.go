//go:build e2e && linux

package agents

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
	"github.com/belay-llm/belay/protocol/llm"
)

// Each agent gives up on a stream after some five minutes of silence. Here that is shortened as far as
// Belay's keep-alive, which comes every 10 s, allows.
const idleLimit, limitLasts = 15 * time.Second, 55 * time.Second

var codexIdle = fmt.Sprint("model_providers.belay.stream_idle_timeout_ms=", idleLimit.Milliseconds())

func impatient(m *machine) *machine {
	m.Env["BUN_CONFIG_HTTP_IDLE_TIMEOUT"] = fmt.Sprint(idleLimit.Seconds()) // Cline runs on Bun
	m.Env["CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS"] = fmt.Sprint(idleLimit.Milliseconds())
	return m
}

// These only wait, so they all run at once, however few cores there are.
func TestAgentsOutlastAResetThatIsBeyondTheirIdleLimits(t *testing.T) {
	t.Parallel()
	var all sync.WaitGroup
	for speaks, agent := range map[llm.Protocol][]string{
		llm.Chat:      {"cline"},
		llm.Anthropic: claudePrint,
		llm.Responses: append(slices.Clone(codexExec), "-c", codexIdle),
	} {
		all.Go(func() { t.Run(agent[0], func(t *testing.T) { outlastsTheReset(t, speaks, agent) }) })
		all.Go(func() { t.Run(agent[0]+" alone", func(t *testing.T) { givesUpOnSilence(t, speaks, agent) }) })
	}
	all.Wait()
}

func outlastsTheReset(t *testing.T, speaks llm.Protocol, agent []string) {
	resets := sync.OnceValue(func() time.Time { return time.Now().Add(limitLasts) })
	m := impatient(newMachine(t, speaks, func(call *fakeprovider.Call) fakeprovider.Step {
		if left := time.Until(resets()); left > 0 {
			return fakeprovider.Refusal{Status: 429, RetryAfter: left.Truncate(time.Second) + time.Second}
		}
		return doTask(call)
	}, speaks))
	m.Configure(map[string]any{
		"providers": map[string]any{
			"first": map[string]any{"protocol": speaks, "baseUrl": m.firstURL, "apiKeyEnv": "FIRST_KEY"},
		},
		"routes": map[string]any{"coding": []string{"first/model-a"}},
		"retry":  map[string]any{"maxWait": idleLimit.String()},
	})
	args := slices.Concat([]string{"run", "--wait", "1h", "--", installed(t, agent[0])}, agent[1:], []string{prompt})
	task := m.Start(m.Command(args...))
	testbed.Await(t, "the first call", func() bool { return task.Ended() || m.first.Count() > 0 })
	testbed.Await(t, "the reset", func() bool { return task.Ended() || time.Now().After(resets()) })
	m.expectFinished(task.Wait())

	// An agent that gave up and asked again would finish too.
	log := m.Run("log", "--json").Stdout
	if !strings.Contains(log, `"done"`) || strings.Contains(log, `"cancelled"`) || strings.Contains(log, `"failed"`) {
		t.Errorf("a request did not last until its answer:\n%s", log)
	}
	early := slices.DeleteFunc(m.first.Calls(), func(call *fakeprovider.Call) bool { return call.Time.After(resets()) })
	if len(early) != 1 {
		t.Errorf("%d calls were made before the reset", len(early))
	}
}

// givesUpOnSilence shows that the shortened limit is in force.
func givesUpOnSilence(t *testing.T, speaks llm.Protocol, agent []string) {
	silence := fakeprovider.Break{At: fakeprovider.BeforeOutput, By: fakeprovider.Stall}
	m := impatient(newMachine(t, speaks, always(fakeprovider.Answer{Text: opening, Break: silence}), speaks))
	task := m.startWithoutBelay(agent)
	defer task.Kill()
	testbed.Await(t, "the agent to give its call up", func() bool { return m.first.Count() > m.first.Running() })
	if waited := time.Since(m.first.Calls()[0].Time); waited < idleLimit/2 || len(m.first.Rejections()) > 0 {
		t.Errorf("the call ended after %s, which is not for its silence: %q", waited, m.first.Rejections())
	}
}
