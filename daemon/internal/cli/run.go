package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/belay-llm/belay/daemon/internal/cli/launch"
	"github.com/belay-llm/belay/daemon/internal/server/client"
	"github.com/belay-llm/belay/protocol/rpc"
)

type runFlags struct {
	model    string
	keepKeys bool
}

func newRunCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run [-m MODEL] -- AGENT [ARG...]",
		Short: "Run an agent through Belay",
		Long: "Run Cline, Claude Code, Codex, OpenCode, or any program that reads OPENAI_BASE_URL or\n" +
			"ANTHROPIC_BASE_URL, with its model calls going through Belay, and exit with its status.\n" +
			"The agent's own settings are left as they are. Retries are reported on standard error.",
		Example: "  belay run -- claude\n" +
			"  belay run -m anthropic/claude-sonnet-4-6,deepseek/deepseek-chat -- cline \"fix the tests\"",
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, command []string) error {
			status, err := runAgent(cmd, flags, command)
			if failed, ok := errors.AsType[*launch.StartError](err); ok {
				remark(cmd, failed.Error())
				return exitStatus(failed.Status())
			}
			if err == nil && status != 0 {
				return exitStatus(status)
			}
			return err
		},
	}
	cmd.Flags().SetInterspersed(false) // flags after the agent's name are the agent's
	cmd.Flags().StringVarP(&flags.model, "model", "m", "", "a route, or provider/model targets joined by commas")
	cmd.Flags().BoolVar(&flags.keepKeys, "keep-keys", false, "leave the route's provider keys in the agent's environment")
	return cmd
}

func runAgent(cmd *cobra.Command, flags runFlags, command []string) (status int, err error) {
	if len(command) == 0 {
		return 0, errors.New(`name an agent to run, as in: belay run -- cline "fix the tests"`)
	}
	if err := launch.Check(command); err != nil {
		return 0, err
	}
	reporter := launch.NewReporter(os.Stderr)
	defer reporter.Close()
	link := launch.Link{Say: reporter.Say, Connect: func(start bool) (*client.Client, error) {
		return connect(cmd, client.Options{Start: start, OnEvent: reporter.Event})
	}}
	c, err := link.Connect(true)
	if err != nil {
		return 0, err
	}
	defer c.Close()
	run, err := openAgentRun(cmd, c, flags.model)
	if err != nil {
		return 0, err
	}
	reporter.Follow(run.Session)

	gateway := launch.Gateway{URL: c.Hello.Gateway.URL, Token: run.Token, Route: *run.Route}
	if !flags.keepKeys {
		if gateway.Withheld, err = keyVariables(cmd.Context(), c, *run.Route); err != nil {
			return 0, err
		}
	}
	plan, err := launch.Prepare(command, os.Environ(), gateway)
	if err != nil {
		return 0, err
	}
	defer plan.Close()
	defer link.Hold(
		c,
		rpc.RunParams{Env: client.Environment(), Model: flags.model, Token: run.Token, Session: run.Session},
	)()
	return plan.Run()
}

func openAgentRun(cmd *cobra.Command, c *client.Client, model string) (rpc.RunResult, error) {
	run, err := c.OpenRun(cmd.Context(), model)
	if err := settingsInForce(cmd, c, err == nil && run.Route != nil); err != nil {
		return run, err
	}
	switch {
	case err != nil:
		return run, err
	case run.Route == nil:
		return run, errors.New(
			"there is no route yet. Run `belay init`, or name models with -m provider/model,provider/model",
		)
	case c.Hello.Gateway.URL == "":
		return run, fmt.Errorf("the gateway is not listening: %s", c.Hello.Gateway.Error)
	}
	return run, nil
}

func keyVariables(ctx context.Context, c *client.Client, route rpc.Route) ([]string, error) {
	settings, err := client.Call(ctx, c, rpc.SettingsGet, rpc.None{})
	return launch.KeyVariables(route, func(provider string) (name string) {
		for _, setting := range settings.Values {
			if setting.Key == "providers."+provider+".apiKeyEnv" {
				_ = json.Unmarshal(setting.Value, &name)
			}
		}
		return name
	}), err
}
