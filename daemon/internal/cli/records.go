package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-llm/belay/daemon/internal/platform/paths"
	"github.com/belay-llm/belay/daemon/internal/server/client"
	"github.com/belay-llm/belay/protocol/rpc"
)

const daemonPatience = 2 * time.Second

func recordCommands() []*cobra.Command {
	return []*cobra.Command{newStatusCommand(), newLogCommand(), newUsageCommand(), newReportCommand()}
}

// askBriefly makes one call to the daemon if one runs, for a command that can read the files instead.
func askBriefly[P, R any](cmd *cobra.Command, where paths.Paths, method rpc.Method[P, R], params P) (R, error) {
	ctx, cancel := context.WithTimeout(cmd.Context(), daemonPatience)
	defer cancel()
	daemon, err := client.Connect(ctx, where, client.Options{Name: cmd.CommandPath()})
	if err != nil {
		var none R
		return none, err
	}
	defer daemon.Close()
	return client.Call(ctx, daemon, method, params)
}

// flushJournal has a running daemon write out its last moments, as it does before any query.
func flushJournal(cmd *cobra.Command, where paths.Paths) {
	_, _ = askBriefly(cmd, where, rpc.JournalQuery, rpc.JournalParams{Limit: 1}) // the files will do without it
}
