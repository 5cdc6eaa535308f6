package agents

import (
	"cmp"
	"fmt"
	"path/filepath"
	"time"
)

// ClaudeCode is Anthropic's agent, on the command line and in editors.
var ClaudeCode = &Agent{
	Name: "claude", Title: "Claude Code",
	File: func(env Env) string {
		return filepath.Join(cmp.Or(env("CLAUDE_CONFIG_DIR"), filepath.Join(env.Home(), ".claude")), "settings.json")
	},
	parse: parseJSON, settings: claudeSettings, hasHelper: always, plainJSON: true,
}

// ClaudeDetours are the variables that send Claude Code to another provider, or with other credentials.
var ClaudeDetours = []string{
	"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_UNIX_SOCKET", "CLAUDE_CODE_OAUTH_TOKEN",
	"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_USE_MANTLE",
	"CLAUDE_CODE_USE_ANTHROPIC_AWS", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "CLAUDE_CODE_USE_GATEWAY",
}

const (
	// ClaudeIdleVariable bounds how long Claude Code lets pings alone hold a stream.
	ClaudeIdleVariable = "CLAUDE_STREAM_IDLE_TIMEOUT_MS"
	// claudeIdle outlasts a weekly limit. The gateway's own time-outs end a stream that is stuck.
	claudeIdle = 8 * 24 * time.Hour
	// Claude Code takes no window outside these bounds.
	claudeLeastWindow, claudeMostWindow = 100_000, 1_000_000
)

// ClaudeDefaults are the variables that fit Claude Code to a route, unless the user has set them.
func ClaudeDefaults(link Link) [][2]string {
	defaults := [][2]string{{ClaudeIdleVariable, fmt.Sprint(claudeIdle.Milliseconds())}}
	if window := link.Route.ContextWindow; window > 0 && window < claudeMostWindow {
		defaults = append(defaults, [2]string{"CLAUDE_CODE_AUTO_COMPACT_WINDOW", fmt.Sprint(max(window, claudeLeastWindow))})
	}
	return defaults
}

func claudeSettings(link Link) []setting {
	settings := []setting{
		{path: []string{"env", "ANTHROPIC_BASE_URL"}, value: link.URL, secret: true},
		{path: []string{"apiKeyHelper"}, value: shellLine(link.helper), secret: true},
		{path: []string{"env", "CLAUDE_CODE_API_KEY_HELPER_TTL_MS"}, value: fmt.Sprint(helperInterval.Milliseconds())},
	}
	for _, variable := range ClaudeDefaults(link) {
		settings = append(settings, setting{path: []string{"env", variable[0]}, value: variable[1], optional: true})
	}
	for _, name := range ClaudeDetours {
		settings = append(settings, setting{path: []string{"env", name}, secret: true})
	}
	return settings
}
