// Package firstroute finds a user's keys and local servers, and drafts settings with a route across them.
package firstroute

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/belay-llm/belay/daemon/internal/config"
	"github.com/belay-llm/belay/daemon/internal/provider/catalog"
	"github.com/belay-llm/belay/keystore"
	"github.com/belay-llm/belay/protocol/rpc"
)

// Name is the route's.
const Name = "coding"

// Search says where to look.
type Search struct {
	Keys *keystore.Ring
	Env  func(string) string
	// Servers maps a local preset's name to the address to try. No other is called.
	Servers map[string]string
}

// Draft is what was found.
type Draft struct {
	// Steps are the route: hosted vendors, then OpenRouter, which resells them, then local servers.
	Steps []Step
	// Notes say what was found and cannot be used as it is.
	Notes []string
}

// Step is one target, and how it was found.
type Step struct {
	Provider, Model, Reason string
	// Variable holds its key, if one does.
	Variable string
	// baseURL is set if it is not the preset's.
	baseURL string
}

// Target is provider/model.
func (s Step) Target() string { return s.Provider + "/" + s.Model }

// Find looks for keys and servers. It calls no hosted provider.
func Find(ctx context.Context, search Search) Draft {
	var draft Draft
	defaults, _ := config.FromJSON(nil)
	for _, provider := range defaults.Providers() {
		if !provider.Preset.Local {
			draft.addHosted(ctx, search, provider)
		}
	}
	if i := slices.IndexFunc(draft.Steps, func(s Step) bool { return s.Provider == "openrouter" }); i >= 0 {
		draft.Steps = slices.Concat(draft.Steps[:i], draft.Steps[i+1:], draft.Steps[i:i+1])
	}
	for _, preset := range catalog.Presets() {
		if address := search.Servers[preset.Name]; address != "" {
			draft.addLocal(ctx, search, preset, address)
		}
	}
	return draft
}

func (d *Draft) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(d.Notes, note) {
		d.Notes = append(d.Notes, note)
	}
}

func (d *Draft) addHosted(ctx context.Context, search Search, provider *config.Provider) {
	preset := provider.Preset
	if preset.DefaultModel == "" || preset.BaseURL == "" {
		if slices.ContainsFunc(preset.KeyVariables, func(name string) bool { return search.Env(name) != "" }) {
			const needs = "%s has a key, and needs providers.%s.baseUrl (as in %s) and a deployment's name as its model."
			d.note(needs, preset.Title, preset.Name, preset.ExampleURL)
		}
		return
	}
	// Wait for the keychain in full, as a request with another key would not.
	_, _ = search.Keys.Get(ctx, provider.Name)
	credentials, err := provider.Credentials(ctx, search.Keys, search.Env)
	if err != nil {
		return
	}
	step := Step{Provider: preset.Name, Model: preset.DefaultModel, Reason: "key in the keychain"}
	if credentials.Source == rpc.KeyEnvironment {
		step.Variable, step.Reason = credentials.Variable, "key in "+credentials.Variable
		// The vendors' SDKs read this variable, so the key is probably a relay's.
		elsewhere := strings.ToUpper(preset.Name) + "_BASE_URL"
		if address := strings.TrimSpace(search.Env(elsewhere)); address != "" && !preset.Serves(address) {
			const advice = "Add that relay under providers, with its baseUrl and apiKeyEnv."
			d.note("%s is left out, since %s points away from %s. %s", step.Variable, elsewhere, preset.Title, advice)
			return
		}
	}
	d.Steps = append(d.Steps, step)
}

// AgentRoutes are those on which Claude Code's and Codex's own choice of model comes before the steps.
func (d Draft) AgentRoutes() map[string][]string {
	var targets []string
	for _, step := range d.Steps {
		targets = append(targets, step.Target())
	}
	defaults, _ := config.FromJSON(nil)
	return defaults.AgentRoutes(targets)
}

// Settings writes the draft as a config.json.
func (d Draft) Settings() []byte {
	var providers, targets, agents strings.Builder
	for _, step := range d.Steps {
		if step.baseURL != "" {
			fmt.Fprintf(&providers, "    %s: { \"baseUrl\": %s },\n", jsonText(step.Provider), jsonText(step.baseURL))
		}
		fmt.Fprintf(&targets, "      %s, // %s\n", jsonText(step.Target()), step.Reason)
	}
	routes := d.AgentRoutes()
	if len(routes) > 0 {
		agents.WriteString("\n    // For agents that pick their own model: provider/* is the model that was asked for.\n")
	}
	for _, name := range slices.Sorted(maps.Keys(routes)) {
		fmt.Fprintf(&agents, "    %q: [\n", name)
		for _, target := range routes[name] {
			fmt.Fprintf(&agents, "      %s,\n", jsonText(target))
		}
		agents.WriteString("    ],\n")
	}
	return fmt.Appendf(nil, `// Belay's settings. Saved changes apply at once; "belay config check" finds mistakes.
{
  "version": 1,

  // A built-in provider needs an entry only to change something. To add another:
  //   "relay": { "protocol": "openai-chat", "baseUrl": "https://relay.example/v1" },
  // and store its key with "belay key set relay".
  "providers": {
%s  },

  // Give an agent a route's name as its model. Belay uses the first target that can answer.
  "routes": {
    %q: [
%s    ],
%s  },
}
`, providers.String(), Name, targets.String(), agents.String())
}

func jsonText(text string) []byte {
	quoted, _ := json.Marshal(text) // A string always marshals.
	return quoted
}
