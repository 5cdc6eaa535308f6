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
	return withJSON("print JSON", &cobra.Command{
		Use:   "reset [TARGET | PROVIDER]",
		Short: "Close breakers, and forget cooldowns and parked targets",
		Args:  cobra.MaximumNArgs(1),
		RunE:  action(resetHealth),
	})
}

func resetHealth(in invocation) error {
	// Health outlives the daemon, so there is something to reset even when none is running.
	c, err := in.connect(client.Options{Start: true})
	if err != nil {
		return err
	}
	defer c.Close()
	name := in.arg()
	reset, err := client.Call(in.ctx, c, rpc.HealthReset, rpc.ResetParams{Target: name})
	if err != nil {
		return err
	}
	if reset.Count > 0 {
		return in.print(reset, "Reset "+display.Plural(reset.Count, "target")+".\n")
	}
	// A misspelt name must not pass for a target that is well.
	status, err := client.Call(in.ctx, c, rpc.StatusGet, rpc.None{})
	if err != nil {
		return err
	}
	named := func(t rpc.TargetStatus) bool { return t.Target == name || strings.HasPrefix(t.Target, name+"/") }
	if name != "" && !slices.ContainsFunc(status.Targets, named) {
		return fmt.Errorf("no target or provider %q is in use. `belay status` lists them", name)
	}
	return in.print(reset, "Nothing was being held back.\n")
}
