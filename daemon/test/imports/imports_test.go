// Package imports holds the directions of the import graph.
package imports

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

const module = "github.com/belay-llm/belay/"

// A ban keeps packages that match from away from direct imports that match to, but for those of except.
var bans = []struct{ from, to, except, reason string }{
	{`^(protocol|policy|keystore)`, `^daemon`, ``, "the daemon is built on these, not they on it"},
	{`^protocol`, `^(policy|keystore)`, ``, "formats make no decisions, and see a key only as a header's value"},
	{
		`^policy`,
		`^(keystore|protocol/(chat|responses|anthropic|gemini|rpc))`,
		``,
		"decisions are the same for every protocol and every front door",
	},
	{`^keystore`, `^(policy|protocol)`, ``, "the keystore stands alone, so that it can be audited alone"},
	{`^(protocol|policy)`, `^(os|os/.*|net|io/fs|log|syscall|crypto/tls)$`, ``, "they do no I/O"},
	{
		`^protocol/`,
		`^protocol/(chat|responses|anthropic|gemini)$`,
		``,
		"a new protocol costs two halves, not a row and a column",
	},
	{`^daemon/internal/(engine|health$)`, `^daemon/internal/(server|cli|daemon|health/team|records)`, ``,
		"the attempt loop knows neither its front doors nor who listens to it"},
	{`.`, `redis`, `^daemon/(internal/health/team|test/)`, "sharing lies behind health.Board"},
	{`.`, `go-keyring`, `^keystore`, "every keychain call needs the keystore's deadline"},
	{
		`^daemon/internal/fakeprovider`,
		`^(protocol/(chat|responses|anthropic|gemini|sse)|daemon/internal/(provider/formats|engine/splice))`,
		``,
		"a mistake in a format must show against the simulator, not be shared by it",
	},
	{
		`.`,
		`(openai-go|anthropic-sdk-go|genai)`,
		``,
		"vendors' SDKs retry by themselves, and drop fields that they do not know",
	},
}

func TestImportsGoOneWay(t *testing.T) {
	graph, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil || !strings.Contains(string(graph), module+"daemon/internal/engine ") {
		t.Fatalf("go list: %v", err)
	}
	for _, ban := range bans {
		from, to, except := regexp.MustCompile(ban.from), regexp.MustCompile(ban.to), regexp.MustCompile(ban.except)
		for line := range strings.Lines(strings.ReplaceAll(string(graph), module, "")) {
			names := strings.Fields(line)
			if !from.MatchString(names[0]) || (ban.except != "" && except.MatchString(names[0])) {
				continue
			}
			for _, imported := range names[1:] {
				if to.MatchString(imported) {
					t.Errorf("%s imports %s, but %s", names[0], imported, ban.reason)
				}
			}
		}
	}
}
