package cli

import (
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/belay-llm/belay/daemon/internal/config"
	"github.com/belay-llm/belay/daemon/internal/display/safe"
	"github.com/belay-llm/belay/daemon/internal/platform/paths"
	"github.com/belay-llm/belay/protocol/rpc"
)

func newConfigCommand() *cobra.Command {
	var asJSON bool
	check := &cobra.Command{
		Use:   "check",
		Short: "Find mistakes in settings, or show each value and where it came from",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := paths.Resolve()
			if err != nil {
				return err
			}
			report := settingsReport(cmd, p)
			if asJSON {
				err = printJSON(cmd, report)
			} else {
				err = printSettings(cmd, report)
			}
			if err == nil && len(report.Problems) > 0 {
				return exitStatus(1)
			}
			return err
		},
	}
	check.Flags().BoolVar(&asJSON, "json", false, "print the values and the mistakes as JSON")
	return commandGroup("config", "Check the settings", check)
}

// settingsReport prefers a running daemon's view, since mistakes in the editor's settings never reach the disk.
func settingsReport(cmd *cobra.Command, p paths.Paths) rpc.SettingsReport {
	if report, err := askRunningDaemon(
		cmd,
		p,
		rpc.SettingsGet,
	); err == nil &&
		paths.Real(report.File) == paths.Real(p.Config) {
		return report
	}
	return config.Read(p).Report()
}

func printSettings(cmd *cobra.Command, report rpc.SettingsReport) error {
	for _, warning := range report.Warnings {
		remark(cmd, warning)
	}
	for _, problem := range report.Problems {
		fmt.Fprintln(cmd.ErrOrStderr(), safe.Block(problem.Message))
	}
	if len(report.Problems) > 0 {
		return nil
	}
	verdict := "no mistakes"
	if _, err := os.Stat(report.File); err != nil {
		verdict = "no such file yet; `belay init` writes one"
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n\n", safe.Block(report.File), verdict)
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SETTING\tFROM\tVALUE")
	for _, value := range report.Values {
		fmt.Fprintf(table, "%s\t%s\t%s\n", safe.Line(value.Key), value.Source, safe.Line(string(value.Value)))
	}
	return table.Flush()
}
