// Package socket is how a user's programs find their one daemon. Whoever holds
// the lock is the daemon, and listens where only that user can connect.
package socket

import (
	"errors"
	"fmt"
	"net"

	"github.com/gofrs/flock"

	"github.com/belay-llm/belay/daemon/internal/platform/paths"
)

// ErrTaken means that another process is the daemon.
var ErrTaken = errors.New("a daemon is already running")

// Listener is the daemon's socket, with the lock. The system frees that if the process dies.
type Listener struct {
	net.Listener
	lock *flock.Flock
}

// Listen makes this process the daemon.
func Listen(p paths.Paths) (*Listener, error) {
	lock := flock.New(p.Lock)
	held, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w. Make its folder writable, or set BELAY_HOME to one that is", p.Lock, err)
	}
	if !held {
		return nil, ErrTaken
	}
	listener, err := listen(p.Socket)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot listen on %s: %w", p.Socket, err), lock.Unlock())
	}
	return &Listener{Listener: listener, lock: lock}, nil
}

// Release lets a successor start. The socket goes first, or closing it could remove the successor's.
func (l *Listener) Release() {
	_ = l.Close() // it may be closed already
	_ = l.lock.Unlock()
}
