package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/belay-llm/belay/daemon/internal/cli/demo"
)

func newDemoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Watch Belay rescue requests from simulated providers; needs no key",
		Long: "Send real requests through the real gateway to simulated providers that fail on cue,\n" +
			"and check that each answer arrives whole. Your settings, keys and daemon are not used.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			screen := demo.NewScreen(os.Stdout)
			defer screen.Close()
			result, err := demo.Run(ctx, screen.Progress, screen.Event)
			switch {
			case ctx.Err() != nil:
				return exitStatus(statusInterrupted)
			case err != nil:
				return err
			}
			screen.End(result)
			if result.Intact < result.Requests {
				return exitStatus(1)
			}
			return nil
		},
	}
}
