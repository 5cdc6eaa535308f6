package agents

import (
	"cmp"
	"path/filepath"
	"time"
)

// Cline is Cline's command line.
var Cline = &Agent{
	Name: "cline", Title: "Cline",
	File: func(env Env) string {
		folder := cmp.Or(env("CLINE_DIR"), filepath.Join(env.Home(), ".cline"))
		return filepath.Join(cmp.Or(env("CLINE_DATA_DIR"), filepath.Join(folder, "data")), "settings", "providers.json")
	},
	parse: parseJSON, settings: clineSettings, hasHelper: never, plainJSON: true, noByteOrderMark: true,
}

// ClineProvider is the kind of provider that Belay is to Cline.
const ClineProvider = "openai-compatible"

// ClineEntry describes Belay to Cline.
func ClineEntry(link Link, updated time.Time) map[string]any {
	settings := object{
		"provider": ClineProvider,
		"baseUrl":  link.URL + "/v1",
		"apiKey":   link.Token,
		"model":    link.Route.Name,
	}
	if window := link.Route.ContextWindow; window > 0 {
		settings["contextWindow"] = window
	}
	return object{"settings": settings, "tokenSource": "manual", "updatedAt": updated.UTC().Format(time.RFC3339)}
}

func clineSettings(link Link) []setting {
	link.Token = link.anyModelToken()
	return []setting{
		{path: []string{"providers", ClineProvider}, value: ClineEntry(link, link.since), mark: link.URL, secret: true},
		{path: []string{"lastUsedProvider"}, value: ClineProvider},
		{path: []string{"version"}, value: 1, optional: true},
	}
}
