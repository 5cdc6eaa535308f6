// Package statefile keeps small, versioned JSON files that survive a crash.
package statefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"
)

const draftSuffix = ".tmp"

type envelope struct {
	Version int             `json:"version"`
	Data    json.RawMessage `json:"data"`
}

// Save replaces the file with v, whole or not at all. Only the user can read it.
func Save(path string, version int, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return fmt.Errorf("saving %s: %w", path, err)
	}
	return Write(path, fmt.Appendf(nil, "{\"version\":%d,\"data\":%s}\n", version, data))
}

// Write is Save for bytes that carry their own version.
func Write(path string, data []byte) error {
	if err := replace(path, data); err != nil {
		return fmt.Errorf("saving %s: %w", path, err)
	}
	return nil
}

func replace(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*"+draftSuffix)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	err = errors.Join(err, file.Sync(), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// Sweep removes the drafts that a killed process left under a folder.
// It spares recent ones, which a daemon that is being replaced may be writing.
func Sweep(folder string) {
	const abandonedAfter = time.Hour
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(entry.Name(), ".") && strings.HasSuffix(entry.Name(), draftSuffix) {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
				_ = os.Remove(path) // one that stays does no harm
			}
		}
		return nil
	})
}

// Load reads the file into the pointer v. A missing file leaves v as it was.
// So does one that is damaged or of another version: that is set aside under a
// name that the warning gives.
func Load(path string, version int, v any) (warning string, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	var stored envelope
	err = json.Unmarshal(data, &stored)
	if err == nil && stored.Version == version {
		// A trial run, because a failed Unmarshal leaves its target half filled.
		err = json.Unmarshal(stored.Data, reflect.New(reflect.TypeOf(v).Elem()).Interface())
	}
	switch {
	case err != nil || stored.Version < 1:
		return setAside(path, "damaged", "is damaged")
	case stored.Version > version:
		return setAside(path, fmt.Sprint("v", stored.Version), "was written by a newer Belay")
	case stored.Version < version:
		return setAside(path, fmt.Sprint("v", stored.Version), "is in a format that is no longer read")
	}
	return "", json.Unmarshal(stored.Data, v)
}

// setAside renames a file that cannot be used, and returns a warning that gives the reason.
func setAside(path, label, reason string) (warning string, err error) {
	aside := path + "." + label + "-" + time.Now().UTC().Format("20060102T150405.000000000")
	if err := os.Rename(path, aside); err != nil {
		return "", fmt.Errorf("%s %s, and cannot be set aside: %w", path, reason, err)
	}
	return fmt.Sprintf("%s %s; it was set aside as %s", path, reason, filepath.Base(aside)), nil
}
