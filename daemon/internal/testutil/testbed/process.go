package testbed

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
)

// Process is a command that was started. It is killed when the test ends.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr Output
	ended          chan struct{}
}

// Start starts a command, and collects the output that has nowhere else to go.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, ended: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.stderr
	}
	cmd.WaitDelay = 5 * time.Second // something that it left behind may hold the pipes open
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait()
		close(p.ended)
	}()
	t.Cleanup(p.Kill)
	return p
}

// Start starts a command that Command or Program prepared.
func (b *Bed) Start(cmd *exec.Cmd) *Process { return Start(b.t, cmd) }

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Stdout is the standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is the standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Ended reports whether the process is over.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Signal sends a signal.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
}

// Kill is kill -9, and returns once the process is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.ended
}

// Wait returns how the process ended, and fails the test if it does not.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(Patience):
		p.t.Fatalf("%s did not end\nstdout: %s\nstderr: %s", p.cmd, p.Stdout(), p.Stderr())
	}
	return Result{Stdout: p.Stdout(), Stderr: p.Stderr(), Status: p.cmd.ProcessState.ExitCode()}
}

// Daemon is a running `belay serve`.
type Daemon struct {
	*Process
	// URL is the gateway's origin.
	URL string
}

// Serve starts the daemon on a free port, and waits until it is ready.
func (b *Bed) Serve() *Daemon {
	b.t.Helper()
	d := &Daemon{Process: b.Start(b.Command("serve", "--listen", "127.0.0.1:0"))}
	Await(b.t, "the daemon to listen", func() bool {
		if d.Ended() {
			b.t.Fatalf("the daemon ended: %s", d.Wait())
		}
		_, rest, _ := strings.Cut(d.Stdout(), "listening on ")
		var whole bool
		d.URL, _, whole = strings.Cut(rest, "\n")
		return whole
	})
	return d
}

// Client calls the daemon's gateway.
func (d *Daemon) Client() fakeprovider.Client { return fakeprovider.Client{URL: d.URL, Token: Token} }
