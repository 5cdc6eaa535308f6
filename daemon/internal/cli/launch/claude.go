package launch

import (
	"strings"

	"github.com/belay-llm/belay/daemon/internal/config/agents"
)

var claudeCode = agent{
	names:   []string{"claude", "@anthropic-ai/claude-code"},
	connect: connectClaudeCode,
	detours: []detour{{
		spellings: []string{"--bg", "--background", "--cloud", "--remote", "attach", "agents", "respawn"},
		why:       runsElsewhere,
	}},
}

// connectClaudeCode leaves the model's name alone, so that Claude Code keeps the
// features that go with it, and routes such as claude-haiku* still match.
func connectClaudeCode(p *Plan) error {
	p.Env.Unset(agents.ClaudeDetours...)
	p.Env.Set("ANTHROPIC_BASE_URL", p.gateway.URL)
	// Unlike an API key, a bearer token needs no approval that Claude Code would record.
	p.Env.Set("ANTHROPIC_AUTH_TOKEN", p.gateway.Token)
	// Without this, an address or a key in its settings files wins over the environment.
	p.Env.Set("CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST", "1")
	for _, variable := range agents.ClaudeDefaults(p.gateway.link()) {
		if strings.TrimSpace(p.Env.Get(variable[0])) == "" {
			p.Env.Set(variable[0], variable[1])
		}
	}
	return nil
}
