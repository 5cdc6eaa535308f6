package launch

import (
	"strconv"
	"strings"

	"github.com/belay-llm/belay/daemon/internal/server/client"
)

var claudeCode = agent{
	names:   []string{"claude", "@anthropic-ai/claude-code"},
	connect: connectClaudeCode,
	detours: []detour{{
		spellings: []string{"--bg", "--background", "--cloud", "--remote", "attach", "agents", "respawn"},
		why:       runsElsewhere,
	}},
}

// claudeDetours send Claude Code to another provider, or with other credentials.
var claudeDetours = []string{
	"ANTHROPIC_API_KEY", "ANTHROPIC_UNIX_SOCKET", client.ClaudeLoginVariable,
	"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_USE_MANTLE",
	"CLAUDE_CODE_USE_ANTHROPIC_AWS", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "CLAUDE_CODE_USE_GATEWAY",
}

const (
	claudeWindowVariable = "CLAUDE_CODE_AUTO_COMPACT_WINDOW"
	// Claude Code takes no window outside these bounds.
	claudeLeastWindow, claudeMostWindow = 100_000, 1_000_000
)

// connectClaudeCode leaves the model's name alone, so that Claude Code keeps the
// features that go with it, and routes such as claude-haiku* still match.
func connectClaudeCode(p *Plan) error {
	p.Env.Unset(claudeDetours...)
	p.Env.Set("ANTHROPIC_BASE_URL", p.gateway.URL)
	// Unlike an API key, a bearer token needs no approval that Claude Code would record.
	p.Env.Set("ANTHROPIC_AUTH_TOKEN", p.gateway.Token)
	// Without this, an address or a key in its settings files wins over the environment.
	p.Env.Set("CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST", "1")
	window := p.gateway.Route.ContextWindow
	if window > 0 && window < claudeMostWindow && strings.TrimSpace(p.Env.Get(claudeWindowVariable)) == "" {
		p.Env.Set(claudeWindowVariable, strconv.Itoa(max(window, claudeLeastWindow)))
	}
	return nil
}
