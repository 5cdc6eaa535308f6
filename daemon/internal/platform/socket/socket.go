// Package socket is how a user's programs find their one daemon. Whoever holds
// the lock is the daemon, and listens where only that user can connect.
package socket

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/gofrs/flock"

	"github.com/belay-llm/belay/daemon/internal/platform/paths"
)

// ErrTaken means that another process is the daemon.
var ErrTaken = errors.New("a daemon is already running")

// Seat is the right to be the daemon. The system takes it back if the process dies.
type Seat struct {
	net.Listener
	lock *flock.Flock
}

// Take makes this process the daemon.
func Take(p paths.Paths) (*Seat, error) {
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
	return &Seat{Listener: listener, lock: lock}, nil
}

// Leave lets a successor take the seat. The socket goes first, or closing it could remove the successor's.
func (s *Seat) Leave() {
	_ = s.Close() // it may be closed already
	_ = s.lock.Unlock()
}

// Dial connects to the daemon.
func Dial(ctx context.Context, p paths.Paths) (net.Conn, error) { return dial(ctx, p.Socket) }
