package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-llm/belay/daemon/internal/display"
	"github.com/belay-llm/belay/daemon/internal/server/client"
	"github.com/belay-llm/belay/protocol/rpc"
)

func newResetCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "reset [TARGET | PROVIDER]",
		Short: "Close breakers, and forget cooldowns and parked targets",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// Health outlives the daemon, so there is something to reset even when none is running.
			c, err := connect(cmd, client.Options{Start: true})
			if err != nil {
				return err
			}
			defer c.Close()
			name := strings.Join(args, "")
			reset, err := client.Call(cmd.Context(), c, rpc.HealthReset, rpc.ResetParams{Target: name})
			if err == nil && reset.Count == 0 && name != "" {
				err = checkTarget(cmd, c, name)
			}
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(cmd, reset)
			case reset.Count == 0:
				fmt.Fprintln(cmd.OutOrStdout(), "Nothing was being held back.")
			default:
				fmt.Fprintf(cmd.OutOrStdout(), "Reset %s.\n", display.Plural(reset.Count, "target"))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// checkTarget keeps a misspelt name from passing for a target that is well.
func checkTarget(cmd *cobra.Command, c *client.Client, name string) error {
	status, err := client.Call(cmd.Context(), c, rpc.StatusGet, rpc.None{})
	if err != nil ||
		slices.ContainsFunc(
			status.Targets,
			func(t rpc.TargetStatus) bool { return t.Target == name || strings.HasPrefix(t.Target, name+"/") },
		) {
		return err
	}
	return fmt.Errorf("no target or provider %q is in use. `belay status` lists them", name)
}
