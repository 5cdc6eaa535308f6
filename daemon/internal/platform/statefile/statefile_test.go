package statefile

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

type state struct {
	Name  string
	Count int
}

func TestSaveAndLoad(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "state.json")
	got := state{Name: "untouched"}
	if warning, err := Load(path, 1, &got); warning != "" || err != nil || got.Name != "untouched" {
		t.Fatalf("a missing file gave %v, %q, %v", got, warning, err)
	}
	for count := range 2 {
		if err := Save(path, 1, state{"saved", count}); err != nil {
			t.Fatal(err)
		}
	}
	if warning, err := Load(path, 1, &got); warning != "" || err != nil || got != (state{"saved", 1}) {
		t.Errorf("got %v, %q, %v", got, warning, err)
	}
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 {
		t.Errorf("left behind: %v", files)
	}
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestSweepRemovesOnlyAbandonedDrafts(t *testing.T) {
	folder := t.TempDir()
	files := []struct {
		name string
		age  time.Duration
		kept bool
	}{
		{".health.json.1.tmp", 2 * time.Hour, false},
		{"usage/.day.json.2.tmp", 2 * time.Hour, false},
		{".health.json.3.tmp", time.Second, true},
		{"health.json", 2 * time.Hour, true},
	}
	for _, file := range files {
		path, written := filepath.Join(folder, file.name), time.Now().Add(-file.age)
		if err := errors.Join(Save(path, 1, nil), os.Chtimes(path, written, written)); err != nil {
			t.Fatal(err)
		}
	}
	Sweep(folder)
	for _, file := range files {
		if _, err := os.Stat(filepath.Join(folder, file.name)); (err == nil) != file.kept {
			t.Errorf("%s: kept is %v", file.name, err == nil)
		}
	}
}

func TestUnusableFileIsSetAside(t *testing.T) {
	for text, reason := range map[string]string{
		"":                         "damaged",
		`{"version":2,"data":{"Na`: "damaged",
		`{"Name":"no version"}`:    "damaged",
		`{"version":2}`:            "damaged",
		`{"version":3,"data":{}}`:  "newer",
		`{"version":1,"data":{}}`:  "no longer read",
		`{"version":2,"data":{"Name":"half","Count":"x"}}`: "damaged",
	} {
		path := filepath.Join(t.TempDir(), "state.json")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		var got state
		warning, err := Load(path, 2, &got)
		files, _ := filepath.Glob(path + "*")
		if err != nil || got != (state{}) || !strings.Contains(warning, reason) || len(files) != 1 || files[0] == path {
			t.Fatalf("%s gave %v, %q, %v and left %v", text, got, warning, err, files)
		}
		if kept, _ := os.ReadFile(files[0]); string(kept) != text || !strings.Contains(warning, filepath.Base(files[0])) {
			t.Errorf("%s was kept as %q, with the warning %q", text, kept, warning)
		}
	}
}
