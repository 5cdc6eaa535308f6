//go:build e2e && linux

package agents

import (
	"slices"

	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
)

// startWithoutBelay points an agent straight at the first provider, and gives it the task.
// Codex's provider is named as it is under `belay run`, so that the same arguments apply.
func (m *machine) startWithoutBelay(agent []string) *testbed.Process {
	program, args := installed(m.t, agent[0]), slices.Clone(agent[1:])
	switch agent[0] {
	case "cline":
		m.Env["CLINE_SESSION_BACKEND_MODE"] = "local" // parallel tests must not share one hub
		auth := m.Program(program, "auth", "-p", "openai-compatible", "-k", m.first.Key, "-m", "m", "-b", m.firstURL+"/v1")
		if result := m.Start(auth).Wait(); result.Status != 0 {
			m.t.Fatal(result)
		}
	case "claude":
		m.Env["ANTHROPIC_BASE_URL"], m.Env["ANTHROPIC_API_KEY"] = m.firstURL, m.first.Key
	case "codex":
		args = append(args, "-c", "model_provider=belay")
		for _, setting := range []string{"name=Direct", "env_key=FIRST_KEY", "base_url=" + m.firstURL + "/v1"} {
			args = append(args, "-c", "model_providers.belay."+setting)
		}
	}
	return m.Start(m.Program(program, append(args, prompt)...))
}
