package config

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/belay-llm/belay/daemon/internal/platform/paths"
)

const (
	// settle lets a program finish writing before the file is read.
	settle = 50 * time.Millisecond
	// settleEmpty is for a file that is gone or empty, which is how many saves begin.
	settleEmpty = time.Second
	maxLinks    = 40
)

// watcher reports changes to what a path leads to. It watches folders, not the
// file, since editors save by renaming and dotfile managers by swapping links.
type watcher struct {
	path   string
	notify *fsnotify.Watcher
	// entries are the names whose change can alter where path leads, or what is there.
	entries []string
	done    chan struct{}
}

func watch(path string, changed func()) (*watcher, error) {
	notify, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	w := &watcher{path: path, notify: notify, done: make(chan struct{})}
	err = w.aim()
	go w.run(changed)
	return w, err
}

func (w *watcher) run(changed func()) {
	defer close(w.done)
	var due <-chan time.Time
	var waitedForEmpty bool
	for {
		select {
		case event, open := <-w.notify.Events:
			if !open {
				return
			}
			if name := filepath.Clean(event.Name); slices.Contains(w.entries, name) || slices.Contains(w.folders(), name) {
				due, waitedForEmpty = time.After(settle), false
			}
		case <-w.notify.Errors: // Events were lost.
			due = time.After(settle)
		case <-due:
			_ = w.aim() // What cannot be watched now is tried again at the next change.
			if info, err := os.Stat(w.path); (err != nil || info.Size() == 0) && !waitedForEmpty {
				due, waitedForEmpty = time.After(settleEmpty), true
			} else {
				changed()
			}
		}
	}
}

// aim watches the folders of the entries on the way to the file. It looks again
// afterwards, since a folder may have been made in the meantime.
func (w *watcher) aim() (err error) {
	w.entries = nil
	for range maxLinks {
		entries := entriesTo(w.path, maxLinks)
		if slices.Equal(entries, w.entries) {
			break
		}
		w.entries = entries
		folders := w.folders()
		for _, folder := range w.notify.WatchList() {
			if !slices.Contains(folders, folder) {
				_ = w.notify.Remove(folder)
			}
		}
		for _, folder := range folders {
			err = w.notify.Add(folder) // The last is the file's own, which matters most.
		}
	}
	return err
}

func (w *watcher) folders() (folders []string) {
	for _, entry := range w.entries {
		folders = append(folders, filepath.Dir(entry))
	}
	return folders
}

// entriesTo lists the links on the way to path, then the file or the first name that does not exist.
func entriesTo(path string, linksLeft int) []string {
	entry, rest := firstStop(path)
	target, err := os.Readlink(entry)
	if err != nil || linksLeft == 0 {
		return []string{entry}
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(paths.Real(filepath.Dir(entry)), target)
	}
	entries := entriesTo(filepath.Join(target, rest), linksLeft-1)
	// Links at the root are the system's, such as macOS's /var and /tmp.
	if parent := filepath.Dir(entry); filepath.Dir(parent) == parent {
		return entries
	}
	return append([]string{entry}, entries...)
}

// firstStop splits path after its first element that is not a plain folder.
func firstStop(path string) (entry, rest string) {
	parent := filepath.Dir(path)
	if parent == path {
		return path, ""
	}
	entry, rest = firstStop(parent)
	if info, err := os.Lstat(entry); rest == "" && err == nil && info.IsDir() {
		return path, ""
	}
	return entry, filepath.Join(rest, filepath.Base(path))
}

func (w *watcher) close() {
	_ = w.notify.Close()
	<-w.done
}
