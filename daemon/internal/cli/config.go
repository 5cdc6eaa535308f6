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
	check := withJSON("print the values and the mistakes as JSON", &cobra.Command{
		Use:   "check",
		Short: "Find mistakes in settings, or show each value and where it came from",
		Args:  cobra.NoArgs,
		RunE:  action(checkSettings),
	})
	return commandGroup("config", "Check the settings", check)
}

// checkSettings prefers a running daemon's view, since mistakes in the editor's settings never reach the disk.
func checkSettings(in invocation) error {
	report, err := ask(in, fullWait, rpc.SettingsGet, rpc.None{})
	if err != nil || paths.Real(report.File) != paths.Real(in.paths.Config) {
		report = config.Read(in.paths).Report()
	}
	if in.json {
		err = printJSON(report)
	} else {
		err = printSettings(report)
	}
	if err == nil && len(report.Problems) > 0 {
		return exitStatus(1)
	}
	return err
}

func printSettings(report rpc.SettingsReport) error {
	remark(report.Warnings...)
	for _, problem := range report.Problems {
		fmt.Fprintln(os.Stderr, safe.Block(problem.Message))
	}
	if len(report.Problems) > 0 {
		return nil
	}
	verdict := "no mistakes"
	if _, err := os.Stat(report.File); err != nil {
		verdict = "no such file yet; `belay init` writes one"
	}
	fmt.Printf("%s: %s\n\n", safe.Block(report.File), verdict)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SETTING\tFROM\tVALUE")
	for _, value := range report.Values {
		fmt.Fprintf(table, "%s\t%s\t%s\n", safe.Line(value.Key), value.Source, safe.Line(string(value.Value)))
	}
	return table.Flush()
}
