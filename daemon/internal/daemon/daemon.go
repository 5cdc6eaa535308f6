// Package daemon puts the parts together, and runs them from start to drain.
package daemon

import (
	"context"
	"path/filepath"
	"sync"
	"time"

	"github.com/belay-llm/belay/daemon/internal/config"
	"github.com/belay-llm/belay/daemon/internal/engine"
	"github.com/belay-llm/belay/daemon/internal/health"
	"github.com/belay-llm/belay/daemon/internal/health/team"
	"github.com/belay-llm/belay/daemon/internal/platform/localtoken"
	"github.com/belay-llm/belay/daemon/internal/platform/paths"
	"github.com/belay-llm/belay/daemon/internal/platform/socket"
	"github.com/belay-llm/belay/daemon/internal/platform/statefile"
	"github.com/belay-llm/belay/daemon/internal/provider/upstream"
	"github.com/belay-llm/belay/daemon/internal/records/alerts"
	"github.com/belay-llm/belay/daemon/internal/records/journal"
	"github.com/belay-llm/belay/daemon/internal/records/metrics"
	"github.com/belay-llm/belay/daemon/internal/records/usage"
	"github.com/belay-llm/belay/daemon/internal/server/access"
	"github.com/belay-llm/belay/daemon/internal/server/gateway"
	"github.com/belay-llm/belay/daemon/internal/server/rpcserver"
	"github.com/belay-llm/belay/keystore"
	"github.com/belay-llm/belay/protocol/rpc"
)

// Options shape a daemon. Paths and Env are required.
type Options struct {
	Paths paths.Paths
	Env   func(string) string
	// Keychain is nil for a daemon that has none.
	Keychain keystore.Keychain
	// Listen wins over gateway.listen.
	Listen string
	// OnDemand is a daemon that a client started. It starts despite wrong settings
	// or a busy port, so that it can say so, and exits when it is not used.
	OnDemand bool
	// OnEvent must not block.
	OnEvent func(rpc.Event)
	Demo    func(context.Context, func(rpc.ProgressValue), func(rpc.Event)) (rpc.DemoResult, error)
}

// Daemon is a running daemon.
type Daemon struct {
	options Options
	since   time.Time
	seat    *socket.Seat
	door    door
	idle    idleTimer
	// assembled is closed once the parts may call each other.
	assembled chan struct{}

	settings *config.Store
	keys     *keystore.Ring
	tokens   *access.Tokens
	upstream *upstream.Client
	local    *health.Local
	team     *team.Board
	engine   *engine.Engine
	journal  *journal.Journal
	usage    *usage.Ledger
	metrics  *metrics.Metrics
	alerts   *alerts.Watcher
	server   *rpcserver.Server

	stopping sync.Once
	done     chan struct{}
}

// Start returns once the daemon serves. It fails with socket.ErrTaken if another is running.
func Start(options Options) (*Daemon, error) {
	if err := options.Paths.Ensure(); err != nil {
		return nil, err
	}
	seat, err := socket.Take(options.Paths)
	if err != nil {
		return nil, err
	}
	d := &Daemon{
		options:   options,
		since:     time.Now(),
		seat:      seat,
		assembled: make(chan struct{}),
		done:      make(chan struct{}),
	}
	token, warning, err := localtoken.ForDaemon(options.Paths, options.Env)
	if err != nil {
		seat.Leave()
		return nil, err
	}
	d.assemble(token)
	d.followTeam()
	if err = config.Error(d.settings.Problems()); err == nil || options.OnDemand {
		err = d.listen()
	}
	if err != nil && !options.OnDemand {
		d.Stop(rpc.StopParams{})
		<-d.done
		return nil, err
	}
	d.reportStart(warning, err)
	d.settings.Current().Prefetch(d.keys)
	if options.OnDemand {
		d.idle.start(func() { d.Stop(rpc.StopParams{}) })
	}
	go d.accept()
	go statefile.Sweep(options.Paths.State)
	return d, nil
}

func (d *Daemon) assemble(token string) {
	defer close(d.assembled)
	p, env := d.options.Paths, d.options.Env
	warnOfStorage := func(message string) { go d.warn(rpc.TopicStorage, message) }

	d.settings, _ = config.Open(p, d.settingsChanged)
	d.keys, d.tokens, d.upstream = keystore.NewRing(d.options.Keychain), access.NewTokens(token, env), upstream.New(env)
	d.journal, d.usage = journal.Open(p.State, warnOfStorage), usage.Open(p.State, warnOfStorage)
	d.metrics = metrics.New(func() []rpc.TargetStatus { return d.targets(d.settings.Current()) })
	d.local = health.NewLocal(health.Options{
		File: filepath.Join(
			p.State,
			"health.json",
		),
		SpentToday: d.usage.SpentToday,
		OnState:    d.stateChanged,
		Warn:       warnOfStorage,
	})
	d.team = team.New(d.local, team.Options{
		Access:   d.redisAccess(),
		Warn:     func(message string) { d.warn(rpc.TopicTeam, message) },
		OnChange: func() { d.server.Changed() },
	})
	d.engine = &engine.Engine{Board: d.team, Keys: d.keys, Upstream: d.upstream, Publish: d.publish}
	d.server = rpcserver.New(rpcserver.Services{
		Paths:        p,
		Settings:     d.settings,
		Keys:         d.keys,
		Tokens:       d.tokens,
		Engine:       d.engine,
		Upstream:     d.upstream,
		Journal:      d.journal,
		Usage:        d.usage,
		Status:       d.Status,
		Stop:         d.Stop,
		KeysChanged:  d.keysChanged,
		Checks:       d.checks,
		Demo:         d.options.Demo,
		ForgetAlerts: func(provider string) { d.alerts.Forget(provider) },
	})
	d.alerts = &alerts.Watcher{Publish: d.publish, Alert: d.server.Alert, Spend: d.spendIfCapped}
	d.door.init(
		&gateway.Gateway{Engine: d.engine, Settings: d.settings.Current, Tokens: d.tokens, Metrics: d.metrics.Handler()},
		&d.idle,
	)
}

func (d *Daemon) accept() {
	for {
		conn, err := d.seat.Accept()
		if isClosed(err) {
			return
		}
		if err != nil {
			time.Sleep(50 * time.Millisecond) // out of file descriptors, most likely
			continue
		}
		go func() {
			defer d.idle.hold()()
			d.server.Serve(conn)
		}()
	}
}

// Token is the local token.
func (d *Daemon) Token() string { return d.tokens.Local }

// URL is the gateway's origin.
func (d *Daemon) URL() string { return d.door.state().URL }

// Done is closed when the daemon has stopped, and its last request has ended.
func (d *Daemon) Done() <-chan struct{} { return d.done }

// Stop takes no more requests. It returns once another daemon may start and all
// that has happened is on disk, with the number of requests that are left to finish.
func (d *Daemon) Stop(params rpc.StopParams) (running int) {
	d.stopping.Do(func() {
		d.idle.stop()
		d.settings.Close()
		d.door.close()
		d.local.Retire()
		d.seat.Leave()
		go d.drain()
	})
	if params.Now {
		d.abort()
	}
	running = len(d.engine.Live())
	d.journal.Flush()
	d.usage.Flush()
	return running
}

// abort waits for the requests that it ends, but not for long: a client that does not read can hold one up.
func (d *Daemon) abort() {
	const patience, interval = 2 * time.Second, 2 * time.Millisecond
	d.engine.Abort()
	d.server.Abort()
	for deadline := time.Now().Add(patience); len(d.engine.Live()) > 0 && time.Now().Before(deadline); {
		time.Sleep(interval)
	}
}

func (d *Daemon) drain() {
	defer close(d.done)
	var doors sync.WaitGroup
	doors.Go(d.door.drain)
	doors.Go(d.server.Drain)
	doors.Wait()
	d.team.Close()
	d.upstream.Close()
	d.journal.Close()
	d.usage.Close()
}
