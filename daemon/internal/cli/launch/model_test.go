package launch

import (
	"strings"
	"testing"

	"github.com/belay-llm/belay/protocol/rpc"
)

func TestOwnModel(t *testing.T) {
	for command, want := range map[string]string{
		"claude -p hello":                   "claude-from-variable",
		"claude --model default":            claudeDefaultModel,
		"claude --model=sonnet[1m]":         "claude-sonnet",
		"npx @openai/codex exec":            codexDefaultModel,
		"codex -m gpt-6-luna exec -- -m no": "gpt-6-luna",
		"cline -m other":                    "",
		"./script --model other":            "",
	} {
		if got := OwnModel(strings.Fields(command), Env{"ANTHROPIC_MODEL=claude-from-variable"}); got != want {
			t.Errorf("%s asks for %q, not %q", command, got, want)
		}
	}
}

func TestAnotherModelIsAnnouncedAndSetsTheWindow(t *testing.T) {
	for first, announced := range map[string]bool{
		"anthropic/claude-opus-5-6": false, "openrouter/anthropic/claude-opus-5.6": false,
		"anthropic/claude-sonnet-5-6": true, "anthropic/claude-opus-5-5": true, "ollama/qwen3": true,
	} {
		var gateway Gateway
		notice := gateway.TakeRoute(rpc.Route{Name: "coding", Targets: []string{first}, ContextWindow: 9}, "claude-opus-5-6")
		if strings.HasPrefix(notice, first+" will answer") != announced || (gateway.Route.ContextWindow == 9) != announced {
			t.Errorf("%s gave %q, and a window of %d", first, notice, gateway.Route.ContextWindow)
		}
	}
}
