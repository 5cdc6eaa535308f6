package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-llm/belay/daemon/internal/config"
	"github.com/belay-llm/belay/daemon/internal/display"
	"github.com/belay-llm/belay/daemon/internal/records/usage"
	"github.com/belay-llm/belay/protocol/rpc"
)

func newUsageCommand() *cobra.Command {
	var view display.UsageView

	cmd := &cobra.Command{
		Use:     "usage",
		Short:   "Add up requests, tokens and dollars by day, route, target and session",
		Example: "  belay usage --days 1\n  belay usage --by session",
		Args:    cobra.NoArgs,
		RunE:    action(func(in invocation) error { return showUsage(in, view) }),
	}
	cmd.Flags().IntVar(&view.Days, "days", usage.DefaultDays, "how many days to add up, counting today")
	cmd.Flags().StringVar(&view.By, "by", "", "show one `table` in full: "+strings.Join(display.Groupings, ", "))
	return withJSON("print every table as JSON", cmd)
}

func showUsage(in invocation, view display.UsageView) error {
	if view.Days < 1 {
		return fmt.Errorf("--days is %d, but must be at least 1, which is today", view.Days)
	}
	if view.By != "" && !slices.Contains(display.Groupings, view.By) {
		return fmt.Errorf("--by is %q, but must be one of %s", view.By, strings.Join(display.Groupings, ", "))
	}
	// A running daemon adds the team's figures, and what it has not saved yet.
	params := rpc.UsageParams{Days: view.Days}
	report, err := ask(in, briefWait, rpc.UsageGet, params)
	if err != nil {
		report = usage.Open(in.paths.State, func(warning string) { remark(warning) }).Report(params)
	}
	view.Cap = config.Read(in.paths).Current().Settings.Budget.DailySpend
	return in.print(report, display.Usage(display.StyleFor(os.Stdout), report, view))
}
