//go:build unix && !linux

package launch

import "golang.org/x/sys/unix"

const getTermios = unix.TIOCGETA
