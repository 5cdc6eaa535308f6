package localtoken

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/belay-llm/belay/daemon/internal/platform/paths"
)

func variable(value string) func(string) string { return func(string) string { return value } }

func TestEveryoneWhoIsFirstGetsTheSameToken(t *testing.T) {
	p := paths.Under(t.TempDir())
	tokens := make([]string, 8)
	var group sync.WaitGroup
	for i := range tokens {
		group.Go(func() { tokens[i], _, _ = LoadWithWarning(p, variable("")) })
	}
	group.Wait()
	if distinct := slices.Compact(tokens); len(distinct) != 1 || !Is(distinct[0], variable("")) || len(distinct[0]) < 32 {
		t.Errorf("got %q", distinct)
	}
}

func TestVariableReplacesTheToken(t *testing.T) {
	p := paths.Under(t.TempDir())
	token, _, err := LoadWithWarning(p, variable(" mine\r\n"))
	if token != "mine" || err != nil || !Is("mine", variable("mine")) {
		t.Errorf("got %q, %v", token, err)
	}
	if _, _, err := LoadWithWarning(p, variable("two words")); err == nil {
		t.Error("a token that cannot travel in a header was accepted")
	}
	if Is("sk-provider", variable("mine")) || Is("", variable("")) {
		t.Error("a provider's key was taken for a token")
	}
}

func TestDamagedTokenIsReplacedWithAWarning(t *testing.T) {
	p := paths.Under(t.TempDir())
	first, _, _ := LoadWithWarning(p, variable(""))
	if err := os.WriteFile(filepath.Join(p.State, "token.json"), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	second, warning, err := LoadWithWarning(p, variable(""))
	if err != nil || second == first || second == "" || !strings.Contains(warning, "belay token") {
		t.Errorf("got %q, %q, %v", second, warning, err)
	}
}
