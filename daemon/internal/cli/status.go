package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-llm/belay/daemon/internal/display"
	"github.com/belay-llm/belay/daemon/internal/platform/paths"
	"github.com/belay-llm/belay/daemon/internal/server/client"
	"github.com/belay-llm/belay/protocol/rpc"
)

// notRunningStatus is what service managers exit with.
const notRunningStatus = 3

type statusOutput struct {
	Running bool `json:"running"`
	*rpc.Status
}

func newStatusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the health of each target, live requests, and what is left of the budgets",
		Long:  "Show the health of each target, live requests, and what is left of the budgets.\nIt never starts the daemon, and exits with 3 if none is running.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return showStatus(cmd, asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func showStatus(cmd *cobra.Command, asJSON bool) error {
	where, err := paths.Resolve()
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	status, err := askRunningDaemon(cmd, where, rpc.StatusGet)
	switch {
	case errors.Is(err, client.ErrNoDaemon):
		if asJSON {
			_ = printJSON(cmd, statusOutput{}) // the exit status says the same
		} else {
			fmt.Fprintln(
				out,
				"Belay is not running. The editor, `belay run` and `belay chat` start it when they need it; `belay serve` starts it now.",
			)
		}
		return exitStatus(notRunningStatus)
	case err != nil:
		return err
	case asJSON:
		return printJSON(cmd, statusOutput{true, &status})
	}
	_, err = fmt.Fprint(out, display.Status(display.StyleFor(out), status, time.Now()))
	return err
}
