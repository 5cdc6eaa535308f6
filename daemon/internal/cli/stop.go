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
		RunE: action(func(in invocation) error {
			leaseOf(in).end()
			running, err := ask(in, fullWait, rpc.DaemonStop, params)
			switch {
			case errors.Is(err, client.ErrNoDaemon):
				fmt.Println("No daemon is running.")
			case err != nil:
				return err
			case running.Count > 0:
				last := display.Plural(running.Count, "running request")
				fmt.Printf("Stopped taking requests. The daemon exits after %s.\n", last)
			default:
				fmt.Println("Stopped.")
			}
			if in.machine().HasService() {
				remark("The login service of your connected agents starts it again; `belay disconnect` removes that.")
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&params.Now, "now", false, "end running requests too")
	return cmd
}
