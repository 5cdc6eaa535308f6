package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-llm/belay/daemon/internal/display/safe"
	"github.com/belay-llm/belay/daemon/internal/platform/paths"
	"github.com/belay-llm/belay/daemon/internal/server/client"
	"github.com/belay-llm/belay/protocol/rpc"
)

func setupCommands() []*cobra.Command {
	return []*cobra.Command{newInitCommand(), newKeyCommand(), newTokenCommand(), newConfigCommand()}
}

// remark writes a line that is no part of a command's result. An empty one is skipped.
func remark(cmd *cobra.Command, text string) {
	if text != "" {
		fmt.Fprintln(cmd.ErrOrStderr(), "belay:", safe.Line(text))
	}
}

// commandGroup makes a command that only holds others. Without a RunE, cobra would let a misspelt one succeed.
func commandGroup(use, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{Use: use, Short: short, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2}
	group.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		// The argument is not repeated, since it may be a key.
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			return fmt.Errorf("no such command; did you mean `%s %s`?", cmd.CommandPath(), near[0])
		}
		return fmt.Errorf("no such command; `%s --help` lists them", cmd.CommandPath())
	}
	group.AddCommand(commands...)
	return group
}

// askRunningDaemon makes one call for a command that also works without a daemon.
// The error is client.ErrNoDaemon if none runs.
func askRunningDaemon[R any](cmd *cobra.Command, p paths.Paths, method rpc.Method[rpc.None, R]) (result R, err error) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 10*time.Second)
	defer cancel()
	c, err := client.Connect(ctx, p, client.Options{Name: cmd.CommandPath()})
	if err != nil {
		return result, err
	}
	defer c.Close()
	return client.Call(ctx, c, method, rpc.None{})
}
