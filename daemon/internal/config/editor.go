package config

import (
	"encoding/json"
	"path/filepath"

	"github.com/belay-llm/belay/daemon/internal/platform/paths"
	"github.com/belay-llm/belay/daemon/internal/platform/statefile"
	"github.com/belay-llm/belay/daemon/internal/redact"
	"github.com/belay-llm/belay/protocol/rpc"
)

const editorVersion = 1

// editorLayer is what the user set in the editor.
type editorLayer struct {
	layer
	proxy rpc.EditorProxy
}

// rememberedEditor is the layer on disk, where it has no secrets.
type rememberedEditor struct {
	Settings json.RawMessage `json:"settings"`
	Proxy    rpc.EditorProxy `json:"proxy"`
}

func editorFile(p paths.Paths) string { return filepath.Join(p.State, "editor-settings.json") }

func parseEditor(settings json.RawMessage, proxy rpc.EditorProxy) editorLayer {
	return editorLayer{parseLayer(settings, place{source: rpc.SourceEditor}), proxy}
}

// loadEditor reads the remembered layer. One that cannot be read is only worth
// a warning: the editor sends it again when it next connects.
func loadEditor(p paths.Paths) (_ editorLayer, warning string) {
	var stored rememberedEditor
	warning, err := statefile.Load(editorFile(p), editorVersion, &stored)
	if err != nil {
		warning = "the editor's settings are left out until it connects: " + err.Error()
	}
	// Its mistakes name the file, which a user who no longer has the editor can delete.
	origin := place{source: rpc.SourceEditor, file: editorFile(p)}
	return editorLayer{parseLayer(stored.Settings, origin), stored.Proxy}, warning
}

func (e editorLayer) remembered() rememberedEditor {
	settings, _ := json.Marshal(e.root.plain(nil, true)) // Settings that passed their checks always marshal.
	proxy := e.proxy
	proxy.URL = redact.WithoutPassword(proxy.URL)
	return rememberedEditor{settings, proxy}
}
