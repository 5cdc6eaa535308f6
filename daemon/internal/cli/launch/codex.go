package launch

import (
	"os"
	"slices"
	"strconv"

	"github.com/belay-llm/belay/daemon/internal/config/agents"
	"github.com/belay-llm/belay/daemon/internal/server/access"
)

var codex = agent{
	names:   []string{"codex", "@openai/codex"},
	connect: connectCodex,
	detours: []detour{
		{spellings: []string{"--oss", "--local-provider"}, why: picksProvider},
		{spellings: []string{"-c", "--config"}, valuePrefix: "model_provider=", why: picksProvider},
		{spellings: []string{"--remote", "--cloud", "cloud"}, why: runsElsewhere},
	},
}

// codexWindow is about what Codex assumes of any model. It is told only of a smaller one.
const codexWindow = 272_000

// connectCodex overrides settings by arguments, which win over every file and
// profile. No value needs quotes, which would not survive a Windows shim.
func connectCodex(p *Plan) error {
	name, hasHelper := "belay", agents.CodexHasHelper(p.Env.Get)
	provider := []string{"name=Belay", "base_url=" + p.gateway.URL + "/v1", "wire_api=responses"}
	switch {
	case p.gateway.Route.Plan:
		// Codex then sends its own login as the bearer, so Belay's token needs a header of its own.
		provider = append(provider, "requires_openai_auth=true", "env_http_headers.x-belay-token="+access.RunVariable)
		if hasHelper {
			name = "belay-plan" // Codex takes no login beside a helper, and an argument cannot remove one.
		}
	case hasHelper:
		// Codex takes no key beside the helper that `belay connect` gave it, which prints the run's token.
		belay, err := os.Executable()
		if err != nil {
			return err
		}
		provider = append(provider, "auth.command="+belay)
	default:
		provider = append(provider, "env_key="+access.RunVariable)
	}
	settings := []string{"model_provider=" + name}
	for _, setting := range provider {
		settings = append(settings, "model_providers."+name+"."+setting)
	}
	if window := p.gateway.Route.ContextWindow; window > 0 && window < codexWindow {
		settings = append(settings, "model_context_window="+strconv.Itoa(window))
	}
	var args []string
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	p.Command = slices.Insert(p.Command, p.argsAt, args...)
	return nil
}
