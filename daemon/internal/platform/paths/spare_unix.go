//go:build unix

package paths

import (
	"errors"
	"net"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// withSpareRuntime moves the lock and the socket off a disk that cannot take
// them. A daemon that is running is found where it is, whatever its disk does later.
func withSpareRuntime(usual Paths) Paths {
	spare, stem := usual, filepath.Join(spareFolder(), digest(usual.Runtime)+"-spare")
	spare.Runtime, spare.Socket, spare.Lock = spareFolder(), stem+".sock", stem+".lock"
	if (ownFolder(spare.Runtime) && answers(spare.Socket)) || (!takesFiles(usual.Runtime) && !answers(usual.Socket)) {
		return spare
	}
	return usual
}

func answers(socket string) bool {
	conn, err := net.Dial("unix", socket)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// takesFiles reports whether a folder's disk can take a lock and a socket, which need no blocks but their folder's.
func takesFiles(folder string) bool {
	for missing := false; ; folder, missing = filepath.Dir(folder), true {
		var disk unix.Statfs_t
		err := unix.Statfs(folder, &disk)
		if errors.Is(err, syscall.ENOENT) && folder != filepath.Dir(folder) {
			continue
		}
		if err != nil {
			return true // Ensure says what is wrong
		}
		full := (disk.Files > 0 && disk.Ffree == 0) || (missing && disk.Blocks > 0 && disk.Bavail == 0)
		return !full && !refusedByDisk(unix.Access(folder, unix.W_OK))
	}
}

func refusedByDisk(err error) bool {
	return errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
