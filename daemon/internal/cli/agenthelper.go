package cli

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/adrg/xdg"
	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"github.com/belay-llm/belay/daemon/internal/config/agents"
	"github.com/belay-llm/belay/daemon/internal/platform/localtoken"
	"github.com/belay-llm/belay/daemon/internal/server/access"
	"github.com/belay-llm/belay/daemon/internal/server/client"
	"github.com/belay-llm/belay/protocol/rpc"
)

// helperCommand makes a command that an agent or the system runs for `belay connect`.
func helperCommand(name string, run func(invocation) error) *cobra.Command {
	cmd := &cobra.Command{Use: name, Hidden: true, Args: cobra.NoArgs, RunE: action(run)}
	variables := cmd.Flags().StringArray(agents.EnvFlag, nil, "set a variable, as `NAME=VALUE`")
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		for _, variable := range *variables {
			name, value, _ := strings.Cut(variable, "=")
			err = cmp.Or(err, os.Setenv(name, value))
		}
		xdg.Reload()
		return err
	}
	return cmd
}

func newAgentTokenCommand() *cobra.Command {
	var model string
	cmd := helperCommand(agents.HelperCommand, func(in invocation) error {
		// Under `belay run`, a connected agent is that run's.
		if token := os.Getenv(access.RunVariable); token != "" {
			return in.print(token, token+"\n")
		}
		c, err := in.connect(client.Options{Start: true})
		if err != nil {
			return err
		}
		defer c.Close()
		if c.Hello.Gateway.URL == "" {
			// Whoever has the port must not get the token.
			return fmt.Errorf("the gateway is not listening: %s", c.Hello.Gateway.Error)
		}
		local, err := client.Call(in.ctx, c, rpc.GatewayToken, rpc.None{})
		if err != nil {
			return err
		}
		_, err = fmt.Println(localtoken.ForAnyModel(local.Token, model))
		return err
	})
	cmd.Flags().StringVar(&model, "model", "", "the route for the agent's own model names")
	return cmd
}

func newKeepRunningCommand() *cobra.Command {
	var detach bool
	cmd := helperCommand(agents.ServiceCommand, func(in invocation) error {
		if detach {
			return spawnService(in)
		}
		return keepRunning(in)
	})
	cmd.Flags().BoolVar(&detach, "detach", false, "go on in the background")
	return cmd
}

// startService installs the login service, and does now what the next login will.
func startService(in invocation) error {
	service := in.machine().Service()
	if err := service.Install(); err != nil {
		return fmt.Errorf("the login service could not be added, so keep `belay serve` running: %w", err)
	}
	if !service.StartsAtLogin() {
		printLines("This machine does not run systemd, so repeat this command after each restart.")
	}
	c, err := in.connect(client.Options{Start: true})
	if err != nil {
		return err
	}
	defer c.Close()
	return spawnService(in)
}

func spawnService(in invocation) error {
	command := in.machine().Service().Command
	cmd := exec.Command(command[0], command[1:]...)
	client.Detach(cmd, in.paths)
	return cmd.Start()
}

// keepRunning stays a client of the daemon, which so never ends for being idle, and starts another when it is lost.
// It ends once the login service is removed.
func keepRunning(in invocation) error {
	const (
		// pause lets a newer release start its own daemon first, and spaces the looks at the service's file.
		pause = time.Second
		// afterFailure spaces the starts of a daemon that cannot start.
		afterFailure = 10 * time.Second
	)
	if err := in.paths.Ensure(); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(in.paths.Runtime, "service.lock"))
	alone, err := lock.TryLock()
	if !alone {
		return err
	}
	defer lock.Close()
	var daemon *client.Client
	for ; in.machine().HasService(); time.Sleep(pause) {
		if daemon == nil {
			if daemon, err = in.connect(client.Options{Start: true}); err != nil {
				remark(err.Error())
				time.Sleep(afterFailure)
			}
			continue
		}
		select {
		case <-daemon.Done():
			daemon = nil
		default:
		}
	}
	return nil
}
