package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/belay-llm/belay/daemon/internal/config"
	"github.com/belay-llm/belay/daemon/internal/platform/loopback"
	"github.com/belay-llm/belay/protocol/rpc"
)

// door is the gateway's port. Moving it to another address cuts no connection.
type door struct {
	server *http.Server

	mu       sync.Mutex
	address  string
	listener net.Listener
	gateway  rpc.Gateway
	closed   bool
}

func (d *door) init(handler http.Handler, idle *idleTimer) {
	d.server = &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			defer idle.hold()()
			handler.ServeHTTP(w, r)
		}),
		ReadHeaderTimeout: 30 * time.Second,
		// Longer than agents keep a connection, so that they never send on one that is being closed.
		IdleTimeout: 15 * time.Minute,
	}
}

// listen opens the gateway where settings now want it.
func (d *Daemon) listen() error {
	err := d.door.move(cmp.Or(d.options.Listen, d.settings.Current().Settings.Gateway.Listen), d.options.Paths.Config)
	d.upstream.SetSelf(d.URL())
	return err
}

func (d *door) move(address, settingsFile string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed || (d.listener != nil && address == d.address) {
		d.gateway.Error = ""
		return nil
	}
	if err := config.CheckListen(address); err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	listener, err := net.Listen("tcp", loopback.Address(address))
	if err != nil {
		if failed, ok := errors.AsType[*os.SyscallError](err); ok {
			err = failed.Err
		}
		err = fmt.Errorf(
			"the gateway cannot listen on %s: %w. End the program that has that port, or choose another with gateway.listen in %s or with `belay serve --listen`",
			address,
			err,
			settingsFile,
		)
		d.gateway.Error = err.Error()
		return err
	}
	d.closeListener()
	d.address, d.listener, d.gateway = address, listener, rpc.Gateway{URL: "http://" + listener.Addr().String()}
	go func() { _ = d.server.Serve(listener) }() // it ends when the listener is closed
	return nil
}

func (d *door) state() rpc.Gateway {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.gateway
}

func (d *door) closeListener() {
	if d.listener != nil {
		_ = d.listener.Close()
	}
}

// close frees the port for a successor.
func (d *door) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	d.closeListener()
}

// drain returns when every request has been answered.
func (d *door) drain() { _ = d.server.Shutdown(context.Background()) } // its only error is the listener's, closed already

func isClosed(err error) bool { return errors.Is(err, net.ErrClosed) }
