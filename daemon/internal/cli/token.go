package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/belay-llm/belay/daemon/internal/platform/localtoken"
	"github.com/belay-llm/belay/daemon/internal/platform/paths"
	"github.com/belay-llm/belay/protocol/rpc"
)

func newTokenCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "token",
		Short: "Print the local token, which agents use as their API key",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := paths.Resolve()
			if err != nil {
				return err
			}
			// A running daemon knows best: it may have started with another BELAY_TOKEN.
			result, err := askRunningDaemon(cmd, p, rpc.GatewayToken)
			if err != nil {
				var warning string
				if result.Token, warning, err = localtoken.LoadWithWarning(p, os.Getenv); err != nil {
					return err
				}
				remark(cmd, warning)
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), result.Token)
			return err
		},
	}
}
