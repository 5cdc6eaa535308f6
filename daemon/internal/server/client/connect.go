package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/belay-llm/belay/daemon/internal/display/safe"
	"github.com/belay-llm/belay/daemon/internal/platform/paths"
	"github.com/belay-llm/belay/daemon/internal/platform/socket"
	"github.com/belay-llm/belay/daemon/internal/platform/version"
	"github.com/belay-llm/belay/protocol/rpc"
)

const (
	connectTimeout = 20 * time.Second
	dialInterval   = 5 * time.Millisecond
	largestLog     = 1 << 20
)

// Connect joins the user's daemon.
func Connect(ctx context.Context, p paths.Paths, options Options) (*Client, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	var starter starter
	for ctx.Err() == nil {
		c, err := join(ctx, p, options)
		switch {
		case err == nil && (!options.Start || !version.Newer(version.String, c.Hello.ServerInfo.Version)):
			return c, nil
		case err == nil:
			// It finishes its streams while its successor takes new ones. If it fails to, the next round sees that.
			_, _ = Call(ctx, c, rpc.DaemonStop, rpc.StopParams{})
			c.Close()
			continue
		case errors.Is(err, ErrNoDaemon) && options.Start:
			if err := starter.ensure(p); err != nil {
				return nil, err
			}
		case !errors.Is(err, ErrLost) && ctx.Err() == nil:
			return nil, err
		}
		time.Sleep(dialInterval)
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil, ctx.Err()
	}
	const silent = "the daemon did not answer within %s. End the belay process that holds %s, and try again"
	return nil, fmt.Errorf(silent, connectTimeout, p.Lock)
}

func join(ctx context.Context, p paths.Paths, options Options) (*Client, error) {
	// This also checks that the socket's folder is the user's own, before keys are sent to it.
	if _, err := os.Stat(p.Runtime); err == nil {
		if err := p.Ensure(); err != nil {
			return nil, err
		}
	}
	transport, err := socket.Dial(ctx, p.Socket)
	if err != nil {
		return nil, ErrNoDaemon
	}
	return greet(ctx, transport, options)
}

// Detach prepares a process of Belay's that outlives this one.
// It must neither pin the caller's folder nor share its terminal's signals.
func Detach(cmd *exec.Cmd, p paths.Paths) {
	cmd.Dir, cmd.SysProcAttr, cmd.Env = p.Runtime, detached(), environ()
	if os.Getenv("BELAY_HOME") != "" {
		cmd.Env = append(cmd.Env, "BELAY_HOME="+filepath.Dir(p.Config))
	}
}

// starter starts a daemon, and another if that one left because a departing daemon still held the lock.
type starter struct {
	exited   chan error
	logStart int64
}

func (s *starter) ensure(p paths.Paths) error {
	logPath := filepath.Join(p.State, "daemon.log")
	if s.exited != nil {
		select {
		case err := <-s.exited:
			if err != nil {
				said, _ := os.ReadFile(logPath)
				said = said[min(s.logStart, int64(len(said))):]
				return fmt.Errorf("the daemon did not start (%w): %s", err, strings.TrimSpace(safe.Block(string(said))))
			}
			time.Sleep(10 * dialInterval)
			s.exited = nil
		default:
		}
		return nil
	}
	if err := p.Ensure(); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	daemon := exec.Command(self, "serve", "--on-demand")
	Detach(daemon, p)
	if logFile := s.openLog(logPath); logFile != nil {
		defer logFile.Close()
		daemon.Stderr = logFile
	}
	if err := daemon.Start(); err != nil {
		return fmt.Errorf("the daemon did not start: %w", err)
	}
	s.exited = make(chan error, 1)
	go func(exited chan<- error) { exited <- daemon.Wait() }(s.exited)
	return nil
}

// openLog returns nil if there can be no log, which is no reason to have no daemon.
func (s *starter) openLog(path string) *os.File {
	flags := os.O_CREATE | os.O_WRONLY | os.O_APPEND
	if info, err := os.Stat(path); err == nil && info.Size() < largestLog {
		s.logStart = info.Size()
	} else {
		s.logStart, flags = 0, flags|os.O_TRUNC
	}
	file, _ := os.OpenFile(path, flags, 0o600)
	return file
}
