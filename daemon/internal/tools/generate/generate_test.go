package main

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	stale, err := staleFiles()
	if err != nil {
		t.Fatal(err)
	}
	for path := range stale {
		t.Errorf("%s is out of date: run go generate ./daemon/internal/tools/generate", path)
	}
}

func TestManifestKeepsTheRestAndShutsOutWorkspaces(t *testing.T) {
	src, err := readSource(root + "/protocol/rpc")
	if err != nil {
		t.Fatal(err)
	}
	const before, after = "{\"z\":  1,\n\"contributes\": {\"configuration\": [\n  ", ",\n{\"title\":   \"Editor\"}]}}\n"
	text, err := renderManifest(src, []byte(before+`{"title": "Belay", "properties": {"old": {}}}`+after))
	if err != nil {
		t.Fatal(err)
	}
	middle, keptBefore := strings.CutPrefix(string(text), before)
	middle, keptAfter := strings.CutSuffix(middle, after)
	if !keptBefore || !keptAfter {
		t.Fatalf("text outside the section changed:\n%s", text)
	}
	var section struct {
		Properties map[string]struct {
			Scope, Description string
			Default            any
		}
	}
	if err := json.Unmarshal([]byte(middle), &section); err != nil {
		t.Fatal(err)
	}
	for name, property := range section.Properties {
		if property.Scope != "application" || property.Description == "" {
			t.Errorf("%s has the scope %q and the description %q", name, property.Scope, property.Description)
		}
	}
	if got := section.Properties["belay.retry.maxWait"].Default; got != "270s" {
		t.Errorf("the default of retry.maxWait is %v", got)
	}
	if _, err := renderManifest(src, []byte(before+`{"title": "Other"}`+after)); err == nil {
		t.Error("a section that is not Belay's was replaced")
	}
}
