// Package sandbox runs a daemon in this process and in a temporary home, apart from all that is the user's.
package sandbox

import (
	"encoding/json"
	"os"

	"github.com/belay-llm/belay/daemon/internal/daemon"
	"github.com/belay-llm/belay/daemon/internal/platform/paths"
	"github.com/belay-llm/belay/daemon/internal/platform/statefile"
	"github.com/belay-llm/belay/protocol/rpc"
)

// Options are the daemon's. Its place, address and environment are the sandbox's own.
type Options = daemon.Options

// Sandbox is a running daemon.
type Sandbox struct {
	*daemon.Daemon
	Paths paths.Paths
}

// Run gives use a daemon with these settings and no environment, and then removes every trace of it.
func Run(settings any, options Options, use func(Sandbox) error) error {
	home, err := os.MkdirTemp("", "belay-sandbox-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	s := Sandbox{Paths: paths.Under(home)}
	if err := s.Configure(settings); err != nil {
		return err
	}
	options.Paths, options.Listen, options.Env = s.Paths, "127.0.0.1:0", func(string) string { return "" }
	s.Daemon, err = daemon.Start(options)
	if err != nil {
		return err
	}
	err = use(s)
	s.Stop(rpc.StopParams{Now: true})
	<-s.Done()
	return err
}

// Configure replaces the settings file, as an editor does. The daemon notices by itself.
func (s Sandbox) Configure(settings any) error {
	text, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	return statefile.Write(s.Paths.Config, text)
}
