package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-llm/belay/daemon/internal/config"
	"github.com/belay-llm/belay/daemon/internal/display"
	"github.com/belay-llm/belay/daemon/internal/platform/paths"
	"github.com/belay-llm/belay/daemon/internal/records/usage"
	"github.com/belay-llm/belay/protocol/rpc"
)

func newUsageCommand() *cobra.Command {
	var view display.UsageView
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "usage",
		Short:   "Add up requests, tokens and dollars by day, route, target and session",
		Example: "  belay usage --days 1\n  belay usage --by session",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return showUsage(cmd, view, asJSON) },
	}
	cmd.Flags().IntVar(&view.Days, "days", usage.DefaultDays, "how many days to add up, counting today")
	cmd.Flags().StringVar(&view.By, "by", "", "show one `table` in full: "+strings.Join(display.Groupings, ", "))
	cmd.Flags().BoolVar(&asJSON, "json", false, "print every table as JSON")
	return cmd
}

func showUsage(cmd *cobra.Command, view display.UsageView, asJSON bool) error {
	if view.Days < 1 {
		return fmt.Errorf("--days is %d, but must be at least 1, which is today", view.Days)
	}
	if view.By != "" && !slices.Contains(display.Groupings, view.By) {
		return fmt.Errorf("--by is %q, but must be one of %s", view.By, strings.Join(display.Groupings, ", "))
	}
	where, err := paths.Resolve()
	if err != nil {
		return err
	}
	// A running daemon adds the team's figures, and what it has not saved yet.
	params := rpc.UsageParams{Days: view.Days}
	report, err := askBriefly(cmd, where, rpc.UsageGet, params)
	if err != nil {
		ledger := usage.Open(where.State, func(warning string) { remark(cmd, warning) })
		report = ledger.Report(params)
	}
	if asJSON {
		return printJSON(cmd, report)
	}
	view.Cap = config.Read(where).Current().Settings.Budget.DailySpend
	out := cmd.OutOrStdout()
	_, err = fmt.Fprint(out, display.Usage(display.StyleFor(out), report, view))
	return err
}
