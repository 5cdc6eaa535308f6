package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/belay-llm/belay/daemon/internal/display"
	"github.com/belay-llm/belay/daemon/internal/server/client"
	"github.com/belay-llm/belay/protocol/rpc"
)

func newStopCommand() *cobra.Command {
	var params rpc.StopParams
	cmd := &cobra.Command{
		Use:   "stop",
		Short: "Stop the daemon, and let running requests finish",
		Long:  "Stop the daemon, and let running requests finish. An editor window that is open starts it again.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := connect(cmd, client.Options{})
			if errors.Is(err, client.ErrNoDaemon) {
				fmt.Fprintln(cmd.OutOrStdout(), "No daemon is running.")
				return nil
			}
			if err != nil {
				return err
			}
			defer c.Close()
			running, err := client.Call(cmd.Context(), c, rpc.DaemonStop, params)
			switch {
			case err != nil:
			case running.Count > 0:
				fmt.Fprintf(
					cmd.OutOrStdout(),
					"Stopped taking requests. The daemon exits after %s.\n",
					display.Plural(running.Count, "running request"),
				)
			default:
				fmt.Fprintln(cmd.OutOrStdout(), "Stopped.")
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&params.Now, "now", false, "end running requests too")
	return cmd
}
