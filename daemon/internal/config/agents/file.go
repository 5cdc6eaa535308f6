package agents

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/belay-llm/belay/daemon/internal/platform/paths"
	"github.com/belay-llm/belay/daemon/internal/platform/statefile"
)

const byteOrderMark = "\ufeff"

// settingsFile is an agent's settings as they were read.
type settingsFile struct {
	path string
	// content is nil if there is no such file.
	content *string
	doc     document
}

func (a *Agent) read(path string) (*settingsFile, error) {
	f := &settingsFile{path: path}
	data, err := os.ReadFile(path)
	if err == nil {
		f.content = new(string(data))
	} else if !errors.Is(err, fs.ErrNotExist) || exists(path) { // it may be a link to nothing
		return nil, fmt.Errorf("cannot read the settings of %s: %w", a.Title, err)
	}
	if f.doc, err = a.parse(strings.TrimPrefix(string(data), byteOrderMark)); err != nil {
		return nil, fmt.Errorf("%s is left as it is, because it cannot be parsed: %w. Mend it, and try again", path, err)
	}
	return f, nil
}

// edited is the file's text after the changes to its document.
func (f *settingsFile) edited() (*string, error) {
	text, err := f.doc.text()
	if f.content != nil && strings.HasPrefix(*f.content, byteOrderMark) {
		text = byteOrderMark + text
	}
	return &text, err
}

// ignoredFor names what makes the agent pass over the whole file, or is "".
func (a *Agent) ignoredFor(content string) string {
	text, marked := strings.CutPrefix(content, byteOrderMark)
	switch {
	case a.plainJSON && !json.Valid([]byte(text)):
		return "comments or trailing commas"
	case a.noByteOrderMark && marked:
		return "a byte-order mark"
	}
	return ""
}

func (f *settingsFile) mode() fs.FileMode {
	if info, err := os.Stat(f.path); err == nil {
		return info.Mode().Perm()
	}
	return 0o600
}

// mayBecome refuses a change to a file that is read-only, as those that Nix or chezmoi manage may be.
func (f *settingsFile) mayBecome(content *string) error {
	if !same(content, f.content) && f.mode()&0o200 == 0 {
		return fmt.Errorf("%s is read-only, and is left as it is; make it writable, and try again", f.path)
	}
	return nil
}

func same(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b }

// replace writes the file whole or not at all, through any link and with its permissions. nil removes it.
func (f *settingsFile) replace(content *string) error {
	if same(content, f.content) {
		return nil
	}
	path := paths.Real(f.path)
	if now, err := os.ReadFile(path); (err == nil) != (f.content != nil) || err == nil && string(now) != *f.content {
		return fmt.Errorf("%s was changed meanwhile, and is left as it is; try again", f.path)
	}
	if content == nil {
		return os.Remove(path)
	}
	mode := f.mode()
	if err := statefile.Write(path, []byte(*content)); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}
