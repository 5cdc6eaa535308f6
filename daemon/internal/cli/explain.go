package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/belay-llm/belay/daemon/internal/diagnose/explain"
)

const longestPaste = 16 << 20

func newExplainCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "explain",
		Short: "Say what a provider's error means and what to do about it",
		Long: "Reads a response as `curl -i` prints it, or an error as an SDK or an agent prints it,\n" +
			"from standard input. Nothing is sent anywhere.",
		Example: "  curl -si https://api.openai.com/v1/models | belay explain\n  belay explain --json < error.txt",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("belay explain reads standard input: pipe the error to it, or use belay explain < FILE")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			input, err := readPaste(cmd)
			if err != nil {
				return err
			}
			explanation, err := explain.Read(input, time.Now())
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd, explanation.Summary())
			}
			_, err = io.WriteString(cmd.OutOrStdout(), explanation.Text())
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the class, the stated wait and the advice as JSON")
	return cmd
}

func readPaste(cmd *cobra.Command) ([]byte, error) {
	if file, ok := cmd.InOrStdin().(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		fmt.Fprintln(cmd.ErrOrStderr(), "Paste the error, then press Ctrl-D on a new line (on Windows, Ctrl-Z and Enter).")
	}
	input, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), longestPaste+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading standard input: %w", err)
	case len(input) > longestPaste:
		return nil, errors.New("the input is over 16 MiB: give only the response or the error that failed")
	}
	return input, nil
}
