// Package cli is the command line: one file for each command.
package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-llm/belay/daemon/internal/display/safe"
	"github.com/belay-llm/belay/daemon/internal/platform/version"
)

// Run runs a command, and returns its exit status.
func Run(args []string) int {
	root := newRoot()
	root.SetArgs(args)
	err := root.Execute()
	if status, quiet := errors.AsType[exitStatus](err); quiet {
		return int(status)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "belay: "+strings.TrimSpace(safe.Block(err.Error())))
		return 1
	}
	return 0
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "belay",
		Short: "Keep a coding agent's turn alive through rate limits, outages and broken streams",
		Long: "Belay makes a coding agent's provider calls. It retries, fails over to your fallback\n" +
			"models, even in mid-stream, and shows what it is doing. Try `belay demo`, then `belay init`.",
		Version:       version.String,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w. `%s --help` lists the flags", err, cmd.CommandPath())
	})
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Use", append(agentCommands(), newChatCommand())...)
	group("Set up", setupCommands()...)
	group("Look into", append(append(recordCommands(), doctorCommands()...), newExplainCommand())...)
	group("Run the daemon", newServeCommand(), newStdioCommand(), newResetCommand(), newStopCommand())
	return root
}
