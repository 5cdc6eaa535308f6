//go:build unix

package launch_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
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

	bed.Env["CLAUDE_CONFIG_DIR"] = t.TempDir()
	settings := filepath.Join(bed.Env["CLAUDE_CONFIG_DIR"], "settings.json")
	if err := os.WriteFile(settings, []byte(`{"model": "claude-sonnet-5-6"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	delete(bed.Env, "ANTHROPIC_API_KEY")
	result = bed.Run("run", "--", claude)
	if !strings.Contains(result.Stderr, "groq/m will answer in place of anthropic/claude-sonnet-5-6, which has no key") {
		t.Errorf("with a model in its settings, and no key: %v", result)
	}
}

func TestARunSaysWhenItsOwnModelIsParked(t *testing.T) {
	claude := filepath.Join(t.TempDir(), "claude")
	if err := os.WriteFile(claude, []byte("#!/bin/sh\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	refusing := fakeprovider.New(fakeprovider.Sequence(fakeprovider.Reply{Status: http.StatusUnauthorized}))
	account := map[string]any{"baseUrl": testbed.Listen(t, refusing), "apiKeyEnv": "KEY"}
	bed := testbed.New(t, map[string]any{
		"providers": map[string]any{"a": account, "b": account},
		"routes":    map[string]any{"claude-*": []string{"a/*", "b/m"}},
	})
	bed.Env["KEY"] = "dummy"
	bed.Serve()
	bed.Run("chat", "-m", "a/claude-opus-5-6", "Hello")
	result := bed.Run("run", "--", claude)
	if !strings.Contains(result.Stderr, "b/m will answer in place of a/claude-opus-5-6, which is parked (auth") {
		t.Error(result)
	}
}
