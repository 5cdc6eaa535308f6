// Package imports holds the directions of the import graph.
package imports

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
)

const module = "github.com/belay-llm/belay/"

// A ban keeps the packages of from, but for those of except, from importing those of to. Each is a list of
// packages, which includes what lies below them unless it ends in a dot. "@" stands for daemon/internal/.
type ban struct{ from, to, except, reason string }

const (
	everything = "daemon protocol policy keystore"
	formats    = "protocol/chat protocol/responses protocol/anthropic protocol/gemini"
	tooling    = "@tools @testutil daemon/test"
	// upper is what serves users and clients, as opposed to what makes a call.
	upper = "@cli @daemon @server @diagnose"
)

var bans = []ban{
	{"protocol policy keystore", "daemon", "", "the daemon is built on these, not they on it"},
	{"protocol", "policy keystore", "", "formats make no decisions, and see a key only as a header's value"},
	{"policy", "keystore protocol/rpc " + formats, "", "decisions are the same for every protocol and every client"},
	{"keystore", "policy protocol", "", "the keystore stands alone, so that it can be audited alone"},
	{"protocol policy", "os net. io/fs log syscall crypto/tls", "", "they do no I/O"},
	{"protocol", formats, "", "a new protocol costs two halves, not a row and a column"},

	{"@engine @health", upper + " @records", "", "the attempt loop knows neither who calls it nor who listens to it"},
	{"@engine", "@health/team", "", "sharing lies behind health.Board"},
	{"@health", "@engine", "", "health hears of failures from the loop"},
	{"@provider @config", upper + " @engine @health @records", "", "the engine is built on these, not they on it"},
	{"@records", upper + " @engine @health @provider", "", "records are made from events alone"},
	{"@diagnose", "@cli @daemon @server", "", "a diagnosis is the same from a command and from an editor"},
	{"@server", "@cli @daemon", "", "the servers are handed their parts"},
	{"@daemon", "@cli", "", "commands start the daemon, not it them"},
	{
		"@platform @display @redact", upper + " @engine @health @provider @config @records", "",
		"every layer may use these, so they use none",
	},

	{everything, tooling, tooling + " daemon/cmd/bench daemon/cmd/chaos", "tooling stays out of the product"},
	{everything, "@fakeprovider", tooling + " @fakeprovider @cli/demo", "only the demo ships simulated providers"},
	{
		"@fakeprovider", formats + " @provider/formats @engine", "",
		"a mistake in a format must show against the simulator, not be shared by it",
	},
	{everything, "github.com/redis/go-redis", "@health/team", "sharing lies behind health.Board"},
	{everything, "github.com/zalando/go-keyring", "keystore", "every keychain call needs the keystore's deadline"},
}

// graph has each package's imports.
type graph map[string][]string

func load(t *testing.T, pattern string) graph {
	listing := testbed.Go(t, "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, pattern)
	packages := graph{}
	for line := range strings.Lines(strings.ReplaceAll(listing, module, "")) {
		names := strings.Fields(line)
		packages[names[0]] = names[1:]
	}
	return packages
}

// match returns the packages of a list, and complains of each entry that names none.
func (g graph) match(list string, complain func(string, ...any)) (matched []string) {
	for entry := range strings.FieldsSeq(strings.ReplaceAll(list, "@", "daemon/internal/")) {
		folder, exact := strings.CutSuffix(entry, ".")
		before := len(matched)
		for name := range g {
			if name == folder || (!exact && strings.HasPrefix(name, folder+"/")) {
				matched = append(matched, name)
			}
		}
		if len(matched) == before {
			complain("a ban names %s, which is no package", entry)
		}
	}
	return matched
}

func (g graph) check(b ban, complain func(string, ...any)) {
	to, except := g.match(b.to, complain), g.match(b.except, complain)
	for _, name := range g.match(b.from, complain) {
		for _, imported := range g[name] {
			if slices.Contains(to, imported) && !slices.Contains(except, name) {
				complain("%s imports %s, but %s", name, imported, b.reason)
			}
		}
	}
}

func TestImportsGoOneWay(t *testing.T) {
	packages := load(t, "./...")
	for _, ban := range bans {
		packages.check(ban, t.Errorf)
	}
}

func TestABanThatIsBrokenOrNamesNoPackageFails(t *testing.T) {
	packages := graph{"a": nil, "a/x": {"b/y"}, "ab": {"b"}, "b": nil, "b/y": nil}
	for ban, want := range map[ban]string{
		{"a", "b", "", "no"}:      "a/x imports b/y, but no",
		{"a", "b.", "", "no"}:     "",
		{"a", "b", "a/x", "no"}:   "",
		{"b moved", "a", "", ""}:  "a ban names moved, which is no package",
		{"b", "a moved", "", ""}:  "a ban names moved, which is no package",
		{"b", "a", "b/moved", ""}: "a ban names b/moved, which is no package",
	} {
		var got string
		packages.check(ban, func(format string, args ...any) { got += fmt.Sprintf(format, args...) })
		if got != want {
			t.Errorf("%v: got %q, want %q", ban, got, want)
		}
	}
}

func TestTheProductHoldsNoToolingAndNoVendorsSDK(t *testing.T) {
	product := slices.Collect(maps.Keys(load(t, "./daemon/cmd/belay")))
	for _, name := range load(t, "./...").match(tooling+" testing", t.Errorf) {
		if slices.Contains(product, name) {
			t.Errorf("belay is linked with %s", name)
		}
	}
	sdk := regexp.MustCompile(`openai-go|anthropic-sdk-go|genai`)
	if i := slices.IndexFunc(product, sdk.MatchString); i >= 0 {
		t.Errorf("belay is linked with %s, but vendors' SDKs retry by themselves, and drop unknown fields", product[i])
	}
}
