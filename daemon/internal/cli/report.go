package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/belay-llm/belay/daemon/internal/diagnose/report"
	"github.com/belay-llm/belay/daemon/internal/platform/paths"
	"github.com/belay-llm/belay/daemon/internal/server/client"
	"github.com/belay-llm/belay/protocol/rpc"
)

func newReportCommand() *cobra.Command {
	var params rpc.ReportParams
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "report [REQUEST]",
		Short: "Write up the last failure as Markdown, for a support ticket or the next agent",
		Long: "Write up the last failure, or a request from `belay log`, as Markdown for a support ticket\n" +
			"or the next agent. It holds no prompts, code, whole keys or account ids.",
		Example: "  belay report > failure.md\n  belay report --compare openai/gpt-5.6-terra",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				params.Request = args[0]
			}
			params.Folder, _ = os.Getwd() // a folder that is gone has no changed files
			result, err := writeReport(cmd, params)
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(cmd, result)
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), result.Markdown)
			return err
		},
	}
	cmd.Flags().StringVar(&params.Compare, "compare", "", "add one tiny call to this `target`, which costs a few tokens")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the request's id and the Markdown as JSON")
	return cmd
}

func writeReport(cmd *cobra.Command, params rpc.ReportParams) (rpc.ReportResult, error) {
	where, err := paths.Resolve()
	if err != nil {
		return rpc.ReportResult{}, err
	}
	if params.Compare == "" {
		flushJournal(cmd, where)
		return report.Reporter{State: where.State}.Write(cmd.Context(), params)
	}
	// Only the daemon has the keys that an editor handed over.
	daemon, err := connect(cmd, client.Options{Start: true})
	if err != nil {
		return rpc.ReportResult{}, err
	}
	defer daemon.Close()
	if _, err := daemon.OpenRun(cmd.Context(), ""); err != nil {
		return rpc.ReportResult{}, err
	}
	return client.Call(cmd.Context(), daemon, rpc.ReportGet, params)
}
