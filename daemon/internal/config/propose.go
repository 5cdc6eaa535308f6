package config

import (
	"slices"
	"strings"

	"github.com/belay-llm/belay/daemon/internal/provider/catalog"
)

// agentFamilies maps the names of Claude Code's and Codex's own models to their makers.
var agentFamilies = map[string]string{"claude-*": "anthropic", "gpt-*": "openai"}

// AgentRoutes proposes routes on which an agent's own choice of model comes first, at each provider
// among targets that serves it, with targets behind it. A family that none of them serves gets no route.
func (s *Snapshot) AgentRoutes(targets []string) map[string][]string {
	routes := map[string][]string{}
	for glob, maker := range agentFamilies {
		var first []string
		for _, target := range targets {
			name, model, _ := strings.Cut(target, "/")
			if own := name + "/" + anyModel; s.offers(name, model, maker) && !slices.Contains(first, own) {
				first = append(first, own)
			}
		}
		if first != nil {
			isFirst := func(target string) bool { return slices.Contains(first, target) }
			routes[glob] = append(first, slices.DeleteFunc(slices.Clone(targets), isFirst)...)
		}
	}
	return routes
}

// offers reports whether a provider that serves model can be asked for any of a maker's models.
func (s *Snapshot) offers(provider, model, maker string) bool {
	// Where there is no default model, as at Azure, the user names the models.
	if p, known := s.providers[provider]; known && p.Preset.Name != "" {
		return p.Preset.Offers(maker) && p.Preset.DefaultModel != ""
	}
	// A relay that takes one of the maker's ids as it is probably takes the others.
	return catalog.Maker(model) == maker && !strings.Contains(model, "/")
}
