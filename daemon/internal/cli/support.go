package cli

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/belay-llm/belay/daemon/internal/display"
	"github.com/belay-llm/belay/daemon/internal/platform/paths"
	"github.com/belay-llm/belay/daemon/internal/server/client"
)

// exitStatus ends a command that has already said all it has to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func connect(cmd *cobra.Command, options client.Options) (*client.Client, error) {
	p, err := paths.Resolve()
	if err != nil {
		return nil, err
	}
	if options.Name == "" {
		options.Name = cmd.CommandPath()
	}
	return client.Connect(cmd.Context(), p, options)
}

func printJSON(cmd *cobra.Command, v any) error {
	encoder := json.NewEncoder(display.JSONWriter{To: cmd.OutOrStdout()})
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}
