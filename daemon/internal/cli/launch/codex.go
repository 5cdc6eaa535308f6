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
	settings := []string{
		"model_provider=belay",
		"model_providers.belay.name=Belay",
		"model_providers.belay.base_url=" + p.gateway.URL + "/v1",

		"model_providers.belay.wire_api=responses",
	}
	if agents.CodexHasHelper(p.Env.Get) {
		// Codex takes no key beside the helper that `belay connect` gave it, which prints the run's token.
		belay, err := os.Executable()
		if err != nil {
			return err
		}
		settings = append(settings, "model_providers.belay.auth.command="+belay)
	} else {
		settings = append(settings, "model_providers.belay.env_key="+access.RunVariable)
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
