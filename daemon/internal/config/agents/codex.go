package agents

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Codex is OpenAI's agent, on the command line and in editors.
var Codex = &Agent{
	Name: "codex", Title: "Codex",
	File: func(env Env) string {
		return filepath.Join(cmp.Or(env("CODEX_HOME"), filepath.Join(env.Home(), ".codex")), "config.toml")
	},
	parse: parseTOML, settings: codexSettings,
	// Codex does not take a helper together with its own login.
	hasHelper: func(link Link) bool { return !link.Route.Plan },
}

var codexTable = []string{"model_providers", "belay"}

func codexSettings(link Link) []setting {
	provider := object{"name": "Belay", "base_url": link.URL + "/v1", "wire_api": "responses"}
	if link.Route.Plan {
		provider["requires_openai_auth"] = true
		provider["http_headers"] = object{"x-belay-token": link.anyModelToken()}
	} else {
		provider["auth"] = object{
			"command": link.helper[0], "args": link.helper[1:],
			"refresh_interval_ms": helperInterval.Milliseconds(), "timeout_ms": 30_000,
		}
	}
	return []setting{
		{path: []string{"model_provider"}, value: "belay"},
		{path: codexTable, value: provider, mark: link.URL},
	}
}

// CodexHasHelper reports whether Codex's settings give the provider "belay" a helper command.
func CodexHasHelper(env Env) bool {
	file, err := Codex.read(Codex.File(env))
	return err == nil && file.doc.get(append(slices.Clone(codexTable), "auth")) != ""
}

// codexRanSince reports whether Codex has written to a session since a time.
func codexRanSince(settingsFile string, since time.Time) (ran bool) {
	for _, name := range []string{"sessions", "archived_sessions"} {
		sessions := os.DirFS(filepath.Join(filepath.Dir(settingsFile), name))
		_ = fs.WalkDir(sessions, ".", func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				info, err := entry.Info()
				ran = ran || err != nil || info.ModTime().After(since.Add(-time.Second)) // files have a coarser clock
			}
			return nil
		})
	}
	return ran
}
