// Generate writes what is derived from package rpc: the extension's types, the
// manifest's settings schema and the settings reference. Run it with go generate.
package main

import (
	"fmt"
	"os"
	"path/filepath"
)

//go:generate go run .

// root is the repository, as seen from this folder.
const root = "../../../.."

// An output is a file, of which render rewrites all or a part.
type output struct {
	path   string
	render func(src *source, old []byte) ([]byte, error)
}

var outputs = []output{
	{"extension/src/protocol.generated.ts", renderTypeScript},
	{"package.json", renderManifest},
	{"docs/settings.md", renderReference},
}

func main() {
	if err := writeAll(); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func writeAll() error {
	stale, err := staleFiles()
	for path, text := range stale {
		if err := os.WriteFile(filepath.Join(root, path), text, 0o644); err != nil {
			return err
		}
	}
	return err
}

// staleFiles returns the right text of each output that does not have it.
func staleFiles() (map[string][]byte, error) {
	src, err := readSource(filepath.Join(root, "protocol/rpc"))
	if err != nil {
		return nil, err
	}
	stale := map[string][]byte{}
	for _, out := range outputs {
		old, err := os.ReadFile(filepath.Join(root, out.path))
		if err != nil && !os.IsNotExist(err) {
			return nil, err
		}
		text, err := out.render(src, old)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", out.path, err)
		}
		if string(text) != string(old) {
			stale[out.path] = text
		}
	}
	return stale, nil
}
