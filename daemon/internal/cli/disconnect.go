package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/belay-llm/belay/daemon/internal/config"
	"github.com/belay-llm/belay/daemon/internal/config/agents"
)

func newDisconnectCommand() *cobra.Command {
	var flags connectFlags
	cmd := &cobra.Command{
		Use:   "disconnect [AGENT]",
		Short: "Undo `belay connect`",
		Long: "Give an agent back the settings that it had before `belay connect`, and keep what you have\n" +
			"changed since. Without an agent, do so for each that is connected.",
		Args: cobra.MaximumNArgs(1),
		RunE: action(flags.disconnect),
	}
	flags.addTo(cmd)
	return cmd
}

func (f *connectFlags) disconnect(in invocation) (err error) {
	settings := config.Read(in.paths).Current()
	link := agents.Link{URL: in.gatewayURL(settings)}
	if route, found := settings.DefaultRoute(); found {
		link.Route = route.Describe()
	}
	if len(in.args) > 0 {
		agent, err := agents.Named(in.arg())
		if err != nil {
			return err
		}
		return f.disconnectOne(in, agent, link)
	}
	none := true
	for _, agent := range agents.All {
		if status := in.machine().Status(agent, link.URL); status.Connected || status.Problem != "" {
			none, err = false, errors.Join(err, f.disconnectOne(in, agent, link))
		}
	}
	if none {
		fmt.Println("No agent is connected.")
	}
	return err
}

func (f *connectFlags) disconnectOne(in invocation, agent *agents.Agent, link agents.Link) error {
	change, err := in.machine().Disconnect(agent, link)
	if err != nil {
		return err
	}
	outcome := "is not connected."
	if len(change.Lines) > 0 {
		outcome = "is disconnected. Restart it if it is running."
		printChange(change)
		if f.dryRun {
			return nil
		}
		if err := f.confirm("Disconnect " + agent.Title + "?"); err != nil {
			return err
		}
	}
	if !f.dryRun {
		if err := change.Make(); err != nil {
			return err
		}
	}
	fmt.Println(agent.Title, outcome)
	return nil
}
