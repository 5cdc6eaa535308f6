//go:build unix

package paths

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// maxSocketPath is macOS's limit, the lowest.
const maxSocketPath = 103

func socketFor(runtime string) string {
	if socket := filepath.Join(Real(runtime), "daemon.sock"); len(socket) <= maxSocketPath {
		return socket
	}
	return filepath.Join(spareFolder(), digest(runtime)+".sock")
}

// spareFolder is not in TMPDIR, which differs between the programs that must meet here.
func spareFolder() string { return fmt.Sprintf("/tmp/%s-%d", name, os.Getuid()) }

func socketFolders(socket string) []string { return []string{filepath.Dir(socket)} }

func ownFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir() && owned(info)
}

func owned(info os.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Getuid()
}

func makePrivate(folder string) error {
	link, err := os.Lstat(folder)
	if err != nil {
		return err
	}
	info, err := os.Stat(folder)
	switch {
	case err != nil:
		return err
	case !owned(link) || !owned(info):
		return errors.New("it belongs to another user")
	case info.Mode().Perm()&0o077 != 0:
		return os.Chmod(folder, 0o700)
	}
	return nil
}
