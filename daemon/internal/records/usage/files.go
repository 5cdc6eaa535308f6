package usage

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	// The version is in a file's name too, so that an older Belay leaves a newer one's days alone.
	formatVersion = 1
	fileSuffix    = ".v1.json"
	// keptDays counts files, not dates, so that a clock that jumps ahead deletes nothing.
	keptDays = 400
)

var errBusy = errors.New("another daemon is saving")

// files is the folder that holds a file for each day.
type files struct{ dir string }

func dateOf(t time.Time) string { return t.Local().Format(time.DateOnly) }

func (f files) path(date string) string { return filepath.Join(f.dir, date+fileSuffix) }

// dates lists the days that have a file, oldest first.
func (f files) dates() ([]string, error) {
	entries, err := os.ReadDir(f.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var dates []string
	for _, entry := range entries {
		date, ours := strings.CutSuffix(entry.Name(), fileSuffix)
		if _, err := time.Parse(time.DateOnly, date); ours && err == nil {
			dates = append(dates, date)
		}
	}
	return dates, nil
}

// lock keeps other daemons from saving. It does not wait, since the holder may be frozen.
func (f files) lock() (unlock func(), err error) {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(f.dir, "lock"))
	locked, err := lock.TryLock()
	if !locked {
		return nil, cmp.Or(err, errBusy)
	}
	return func() { lock.Close() }, nil
}

// makeRoom removes the oldest days, so that one more can be kept.
func (f files) makeRoom() {
	dates, _ := f.dates() // the save that follows meets the same error
	for _, date := range dates[:max(0, len(dates)-keptDays+1)] {
		os.Remove(f.path(date))
	}
}
