package agents

import (
	"cmp"
	"path/filepath"
)

// OpenCode is the agent of that name.
var OpenCode = &Agent{
	Name: "opencode", Title: "OpenCode",
	File: func(env Env) string {
		file := filepath.Join(env.ConfigHome(), "opencode", "opencode.json")
		if exists(file + "c") { // it lies over the other
			return file + "c"
		}
		return file
	},
	parse: parseJSON, settings: openCodeSettings, hasHelper: never,
}

// openCodeOutput is the output limit that OpenCode asks for when it knows none.
const openCodeOutput = 32_000

// OpenCodeProvider describes Belay to OpenCode, with the route as its one model.
func OpenCodeProvider(link Link, apiKey string) map[string]any {
	route, input := link.Route, []string{"text"}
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
	return object{
		"npm": "@ai-sdk/openai-compatible", "name": "Belay",
		"options": object{"baseURL": link.URL + "/v1", "apiKey": apiKey},
		"models":  object{route.Name: model},
	}
}

func openCodeSettings(link Link) []setting {
	// The token has a file of its own, since people publish their settings.
	provider := OpenCodeProvider(link, "{file:"+filepath.ToSlash(link.tokenFile)+"}")
	return []setting{
		{path: []string{"model"}, value: "belay/" + link.Route.Name, mark: `"belay/`},
		{path: []string{"provider", "belay"}, value: provider, mark: link.URL},
	}
}
