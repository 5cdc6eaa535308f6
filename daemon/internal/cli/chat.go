package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/belay-llm/belay/daemon/internal/server/client"
	"github.com/belay-llm/belay/protocol/rpc"
)

func newChatCommand() *cobra.Command {
	var model, format string
	cmd := &cobra.Command{
		Use:   "chat [flags] PROMPT",
		Short: "Send one prompt, and print the answer",
		Long: "Send one prompt, and print the answer. Without a PROMPT, or with -, it is read from standard input.\n" +
			"Retries are reported on standard error; with stream-json, events and output are JSON lines.",
		Example: "  belay chat -m anthropic/claude-sonnet-4-6,deepseek/deepseek-chat \"Say hello\"\n" +
			"  git diff | belay chat --output-format stream-json | jq -c 'select(.type == \"retrying\")'",
		RunE: func(cmd *cobra.Command, args []string) error {
			printer, err := newChatPrinter(cmd, format)
			if err != nil {
				return err
			}
			prompt, err := readPrompt(cmd, args)
			if err != nil {
				return err
			}
			return printer.end(chat(cmd, model, prompt, printer))
		},
	}
	cmd.Flags().StringVarP(&model, "model", "m", "", "a route, or provider/model targets joined by commas")
	cmd.Flags().StringVar(&format, "output-format", "text", "text or stream-json")
	return cmd
}

func readPrompt(cmd *cobra.Command, args []string) (string, error) {
	prompt := strings.Join(args, " ")
	if prompt == "-" || (len(args) == 0 && !term.IsTerminal(int(os.Stdin.Fd()))) {
		piped, err := io.ReadAll(cmd.InOrStdin())
		if err != nil {
			return "", err
		}
		prompt = string(piped)
	}
	if strings.TrimSpace(prompt) == "" {
		return "", errors.New(`there is no prompt. Give one, as in belay chat "Say hello", or pipe it in`)
	}
	return prompt, nil
}

func chat(cmd *cobra.Command, model, prompt string, printer chatPrinter) (result rpc.ChatResult, err error) {
	var request string // only the connection's read loop touches it
	c, err := connect(cmd, client.Options{
		Start: true,
		OnProgress: func(value rpc.ProgressValue) {
			if value.Request != "" {
				request = value.Request
			} else {
				printer.output(value)
			}
		},
		OnEvent: func(event rpc.Event) {
			if request != "" && (event.Request == request || event.Type == rpc.EventNotice) {
				printer.event(event)
			}
		},
	})
	if err != nil {
		return result, err
	}
	defer c.Close()
	run, err := c.OpenRun(cmd.Context(), model)
	if err := settingsInForce(cmd, c, err == nil && run.Route != nil); err != nil {
		return result, err
	}
	if err != nil {
		return result, err
	}
	if run.Route == nil {
		return result, errors.New("there is no route yet. Run `belay init`, or name a model with -m provider/model")
	}
	body, err := json.Marshal(
		map[string]any{"model": run.Route.Name, "messages": []map[string]string{{"role": "user", "content": prompt}}},
	)
	if err != nil {
		return result, err
	}
	return client.Call(cmd.Context(), c, rpc.ChatSend, rpc.ChatParams{Token: json.RawMessage(`"chat"`), Request: body})
}

// settingsInForce tells of mistakes in settings. They are an error only if no route is left to use.
func settingsInForce(cmd *cobra.Command, c *client.Client, routed bool) error {
	status, err := client.Call(cmd.Context(), c, rpc.StatusGet, rpc.None{})
	if err != nil || len(status.Problems) == 0 {
		return err
	}
	if !routed {
		return errors.New(status.Problems[0].Message)
	}
	remark(cmd, fmt.Sprintf("%s The last good settings are in force.", status.Problems[0].Message))
	return nil
}
