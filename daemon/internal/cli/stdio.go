package cli

import (
	"io"
	"os"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/belay-llm/belay/daemon/internal/server/client"
)

func newStdioCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stdio",
		Short: "Speak JSON-RPC on standard input and output, joined to your one daemon",
		Long:  "Speak JSON-RPC on standard input and output, joined to your one daemon, which is started\nif need be. It ends when either side hangs up.",
		Args:  cobra.NoArgs,
		RunE: action(func(in invocation) error {
			conn, err := client.Pipe(in.ctx, in.paths)
			if err != nil {
				return err
			}
			defer conn.Close()
			var inputEnded atomic.Bool
			go func() {
				_, _ = io.Copy(conn, os.Stdin) // a failure shows on the other half
				inputEnded.Store(true)
				client.HangUp(conn)
			}()
			_, err = io.Copy(os.Stdout, conn)
			if inputEnded.Load() {
				return nil
			}
			return err
		}),
	}
}
