package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"github.com/belay-llm/belay/daemon/internal/config/agents"
	"github.com/belay-llm/belay/daemon/internal/server/client"
	"github.com/belay-llm/belay/protocol/rpc"
)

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

// lease is a file whose age says whether an agent that ran its helper may still have a request in flight.
type lease string

const leaseLife = time.Minute

func leaseOf(in invocation) lease { return lease(filepath.Join(in.paths.Runtime, "agent.lease")) }

func (l lease) renew() error { return os.WriteFile(string(l), []byte("\n"), 0o600) }

func (l lease) end() { _ = os.Remove(string(l)) } // one that stays runs out

// left is 0 or less for a lease that has run out, or was ended.
func (l lease) left() time.Duration {
	info, err := os.Stat(string(l))
	if err != nil {
		return 0
	}
	return leaseLife - time.Since(info.ModTime()).Abs()
}

// extend renews a lease that is half spent, if the daemon has requests.
func (l lease) extend(ctx context.Context, daemon *client.Client) {
	if left := l.left(); left <= 0 || left > leaseLife/2 {
		return
	}
	if status, _ := client.Call(ctx, daemon, rpc.StatusGet, rpc.None{}); len(status.Requests) > 0 {
		_ = l.renew() // it then runs out, which ends no request
	}
}

// keepRunning stays a client of the daemon, which so never ends for being idle, and starts another when it is lost.
// It ends once there is neither a login service nor a lease.
func keepRunning(in invocation) error {
	const (
		// pause lets a newer release start its own daemon first, and spaces the looks at the two files.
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
	for lease := leaseOf(in); in.machine().HasService() || lease.left() > 0; time.Sleep(pause) {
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
			lease.extend(in.ctx, daemon)
		}
	}
	return nil
}
