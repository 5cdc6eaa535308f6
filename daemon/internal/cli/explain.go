package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-llm/belay/daemon/internal/diagnose/explain"
)

const longestPaste = 16 << 20

func newExplainCommand() *cobra.Command {
	return withJSON("print the class, the stated wait and the advice as JSON", &cobra.Command{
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
			input, err := readPaste()
			if err != nil {
				return err
			}
			explanation, err := explain.Read(input, time.Now())
			if err != nil {
				return err
			}
			asJSON, _ := cmd.Flags().GetBool("json")
			return invocation{json: asJSON}.print(explanation.Summary(), explanation.Text())
		},
	})
}

func readPaste() ([]byte, error) {
	if isTerminal(os.Stdin) {
		fmt.Fprintln(os.Stderr, "Paste the error, then press Ctrl-D on a new line (on Windows, Ctrl-Z and Enter).")
	}
	input, err := io.ReadAll(io.LimitReader(os.Stdin, longestPaste+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading standard input: %w", err)
	case len(input) > longestPaste:
		return nil, errors.New("the input is over 16 MiB: give only the response or the error that failed")
	}
	return input, nil
}
