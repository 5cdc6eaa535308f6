//go:build !windows

package socket

import (
	"context"
	"errors"
	"net"
	"os"
)

func listen(path string) (net.Listener, error) {
	_ = os.Remove(path) // left by a daemon that was killed; Listen says so if it is still there
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// Dial connects to the daemon.
func Dial(ctx context.Context, path string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", path)
}
