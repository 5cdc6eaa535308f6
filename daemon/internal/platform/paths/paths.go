// Package paths says where Belay keeps its files.
package paths

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/adrg/xdg"
)

const name = "belay"

// Paths are the places of one installation. All are absolute.
type Paths struct {
	// Config is the settings file.
	Config string
	// State is the folder of the journal, health and the local token.
	State string
	// FormerState is where Belay 0.1.0 put that on macOS and Windows when XDG_CONFIG_HOME was set, or "".
	FormerState string
	// Runtime is the folder of the lock and, where its path is short enough, the socket.
	Runtime string
	// Socket is a unix socket's path, or on Windows a pipe's name.
	Socket string
	Lock   string
	// Keychain is the namespace for keystore.System. Each BELAY_HOME has its own.
	Keychain string
}

// Resolve returns the places under BELAY_HOME if it is set, else the user's XDG folders.
func Resolve() (Paths, error) {
	if home := os.Getenv("BELAY_HOME"); home != "" {
		return Under(home), nil
	}
	if !filepath.IsAbs(xdg.ConfigHome) || !filepath.IsAbs(xdg.StateHome) {
		return Paths{}, fmt.Errorf("cannot find a home folder: set HOME, or set BELAY_HOME to a folder for Belay's files")
	}
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return desktop(xdg.ConfigHome, xdg.StateHome, os.Getenv("XDG_STATE_HOME") != ""), nil
	}
	return standard(xdg.ConfigHome, xdg.StateHome, xdg.RuntimeDir), nil
}

// desktop is for systems with one folder for everything. A terminal there often has XDG_CONFIG_HOME
// and the editor has not, so that must move nothing by which the two find the same daemon.
func desktop(configHome, stateHome string, stateMoved bool) Paths {
	state, former := filepath.Join(stateHome, name), ""
	if !stateMoved || stateHome == configHome {
		state, former = filepath.Join(state, "state"), state
	}
	p := assemble(filepath.Join(configHome, name), state, filepath.Join(state, "run"), name)
	p.FormerState = former
	return p
}

func standard(configHome, stateHome, runtimeDir string) Paths {
	state, runtime := filepath.Join(stateHome, name), filepath.Join(runtimeDir, name)
	if stateHome == configHome {
		// The journal's writes must not wake the settings' watcher.
		state = filepath.Join(state, "state")
	}
	// Containers and many SSH sessions have no runtime folder, and su leaves another user's.
	if runtimeDir == configHome || !ownFolder(runtimeDir) {
		runtime = filepath.Join(state, "run")
	}
	return assemble(filepath.Join(configHome, name), state, runtime, name)
}

// Under puts everything in one folder.
func Under(home string) Paths {
	if absolute, err := filepath.Abs(home); err == nil {
		home = absolute
	}
	return assemble(home, filepath.Join(home, "state"), filepath.Join(home, "run"), name+"-"+digest(home))
}

func assemble(config, state, runtime, keychain string) Paths {
	return withSpareRuntime(Paths{
		Config:   filepath.Join(config, "config.json"),
		State:    state,
		Runtime:  runtime,
		Socket:   socketFor(runtime),
		Lock:     filepath.Join(runtime, "daemon.lock"),
		Keychain: keychain,
	})
}

// Ensure makes the folders for state, the lock and the socket, closed to other users.
// A full or read-only disk may leave state without one; whatever saves there says so.
func (p Paths) Ensure() error {
	for _, folder := range append([]string{p.State, p.Runtime}, socketFolders(p.Socket)...) {
		err := os.MkdirAll(folder, 0o700)
		if err == nil {
			err = makePrivate(folder)
		}
		if err != nil && (folder != p.State || !refusedByDisk(err)) {
			return fmt.Errorf("cannot use the folder %s: %w (BELAY_HOME moves Belay's files elsewhere)", folder, err)
		}
	}
	return nil
}

// digest names a folder briefly, and alike by whichever link it is reached.
func digest(folder string) string {
	sum := sha256.Sum256([]byte(Real(folder)))
	return hex.EncodeToString(sum[:8])
}

// Real resolves the symbolic links in as much of path as exists.
func Real(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	return filepath.Join(Real(parent), filepath.Base(path))
}
