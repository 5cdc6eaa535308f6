package cli

import (
	"io"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/belay-llm/belay/daemon/internal/platform/paths"
	"github.com/belay-llm/belay/daemon/internal/server/client"
)

func newStdioCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stdio",
		Short: "Speak JSON-RPC on standard input and output, joined to your one daemon",
		Long:  "Speak JSON-RPC on standard input and output, joined to your one daemon, which is started\nif need be. It ends when either side hangs up.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := paths.Resolve()
			if err != nil {
				return err
			}
			conn, err := client.Pipe(cmd.Context(), p)
			if err != nil {
				return err
			}
			defer conn.Close()
			var inputEnded atomic.Bool
			go func() {
				_, _ = io.Copy(conn, cmd.InOrStdin()) // a failure shows on the other half
				inputEnded.Store(true)
				client.HangUp(conn)
			}()
			if _, err = io.Copy(cmd.OutOrStdout(), conn); inputEnded.Load() {
				return nil
			}
			return err
		},
	}
}
