package launch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/belay-llm/belay/daemon/internal/server/access"
)

const (
	openCodeVariable = "OPENCODE_CONFIG_CONTENT"
	// openCodeOutput is the output limit that OpenCode asks for when it knows none.
	openCodeOutput = 32_000
)

var openCode = agent{
	names:   []string{"opencode", "opencode-ai"},
	connect: connectOpenCode,
	detours: []detour{{spellings: []string{"attach", "--attach"}, why: runsElsewhere}},
}

// connectOpenCode adds the topmost layer of OpenCode's settings, in which Belay is the only provider.
func connectOpenCode(p *Plan) error {
	given, err := hujson.Standardize([]byte(cmp.Or(strings.TrimSpace(p.Env.Get(openCodeVariable)), "{}")))
	settings, isObject := open(given)
	if err != nil || !isObject {
		return fmt.Errorf("%s is not a JSON object, so Belay cannot add itself to it; mend or unset it", openCodeVariable)
	}
	route := p.gateway.Route
	section(settings, "provider")["belay"] = object{
		"npm": "@ai-sdk/openai-compatible", "name": "Belay",
		"options": object{"baseURL": p.gateway.URL + "/v1", "apiKey": "{env:" + access.RunVariable + "}"},
		"models":  object{route.Name: openCodeModel(p)},
	}
	model := "belay/" + route.Name
	settings["enabled_providers"], settings["model"], settings["small_model"] = []string{"belay"}, model, model
	for _, name := range pinnedAgents(p.Env) {
		section(section(settings, "agent"), name)["model"] = model
	}
	data, err := json.Marshal(settings)
	p.Env.Set(openCodeVariable, string(data))
	return err
}

func openCodeModel(p *Plan) object {
	route, input := p.gateway.Route, []string{"text"}
	if route.Images {
		input = append(input, "image")
	}
	modalities := object{"input": input, "output": []string{"text"}}
	model := object{"tool_call": route.Tools, "attachment": route.Images, "modalities": modalities}
	if route.ContextWindow > 0 {
		// OpenCode keeps the output limit free in the window, so it must not take up all of a small one.
		output := min(cmp.Or(route.MaxOutputTokens, openCodeOutput), route.ContextWindow/4)
		model["limit"] = object{"context": route.ContextWindow, "output": output}
	}
	return model
}

// section returns the object under key, and makes it if there is none.
func section(parent object, key string) object {
	child, opened := parent[key].(object)
	if !opened {
		raw, _ := parent[key].(json.RawMessage)
		child, _ = open(raw)
		parent[key] = child
	}
	return child
}

// open decodes only the top level of an object. Further down, the order of keys
// ranks OpenCode's permission rules, and must be kept.
func open(raw json.RawMessage) (fields object, isObject bool) {
	var members map[string]json.RawMessage
	err := json.Unmarshal(raw, &members)
	fields = object{}
	for name, value := range members {
		fields[name] = value
	}
	return fields, err == nil && members != nil
}
