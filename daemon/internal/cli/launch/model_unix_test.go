//go:build unix

package launch_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
)

func TestARunSaysWhenAnotherModelWillAnswer(t *testing.T) {
	claude := filepath.Join(t.TempDir(), "claude")
	script := "#!/bin/sh\necho \"window=$CLAUDE_CODE_AUTO_COMPACT_WINDOW key=$ANTHROPIC_API_KEY$XAI_API_KEY$GROQ_API_KEY.\"\n"
	if err := os.WriteFile(claude, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	bed := testbed.New(t, `{"gateway": {"listen": "127.0.0.1:0"}, "routes": {
		"coding": ["xai/grok-4.7"], "claude-*": ["anthropic/*", "groq/m"]}}`)
	for _, variable := range []string{"ANTHROPIC_API_KEY", "XAI_API_KEY", "GROQ_API_KEY"} {
		bed.Env[variable] = "dummy"
	}
	bed.Serve()

	result := bed.Run("run", "--", claude)
	if strings.Contains(result.Stderr, "will answer") || !strings.Contains(result.Stdout, "window= key=.") {
		t.Errorf("with its own model: %v", result)
	}
	result = bed.Run("run", "-m", "coding", "--", claude)
	if !strings.Contains(result.Stderr, "xai/grok-4.7 will answer in place of claude-opus-5-6") ||
		!strings.Contains(result.Stdout, "window=500000") {
		t.Errorf("with -m: %v", result)
	}
}
