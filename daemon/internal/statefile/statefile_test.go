package statefile

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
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
