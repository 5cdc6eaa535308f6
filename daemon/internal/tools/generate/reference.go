package main

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/belay-llm/belay/daemon/internal/provider/catalog"
)

// renderReference fills in the tables of docs/settings.md, each between its two markers.
func renderReference(src *source, old []byte) ([]byte, error) {
	page := string(old)
	for name, table := range map[string]string{"settings": src.settingsTable(), "presets": presetsTable()} {
		begin, end := "<!-- generated: "+name+" -->\n", "<!-- end: "+name+" -->"
		before, rest, _ := strings.Cut(page, begin)
		_, after, ok := strings.Cut(rest, end)
		if !ok {
			return nil, fmt.Errorf("the markers %s and %s are missing", strings.TrimSpace(begin), end)
		}
		page = before + begin + "\n" + table + "\n" + end + after
	}
	return []byte(page), nil
}

func (s *source) settingsTable() string {
	table := "| Key | Values | Default | Meaning |\n|---|---|---|---|\n"
	for _, top := range s.topSettings() {
		table += s.rows(top)
	}
	return table
}

func (s *source) rows(of setting) (rows string) {
	group, prefix := of.t, of.name+"."
	if group.Kind() != reflect.Struct {
		fallback := ""
		if of.fallback != nil && group.Kind() != reflect.Map {
			fallback = "`" + toJSON(of.fallback) + "`"
		}
		rows = fmt.Sprintf("| `%s` | %s | %s | %s |\n", of.name, values(of), fallback, of.description)
	}
	if group.Kind() == reflect.Map {
		group, prefix = group.Elem(), prefix+"*."
	}
	if group.Kind() == reflect.Struct {
		for _, inner := range s.within(group) {
			inner.name = prefix + inner.name
			rows += s.rows(inner)
		}
	}
	return rows
}

func values(of setting) string {
	kind := map[reflect.Kind]string{
		reflect.Map: "object", reflect.String: "text", reflect.Bool: "`true`, `false`", reflect.Int: "integer", reflect.Float64: "number",
	}[of.t.Kind()]
	switch least, most := of.tag.Get("min"), of.tag.Get("max"); {
	case of.t.Kind() == reflect.Slice:
		return "list of text"
	case of.isDuration():
		return "duration ≥ " + least
	case len(of.choices()) > 0:
		return "`" + strings.Join(of.choices(), "`, `") + "`"
	case most != "":
		return fmt.Sprintf("%s, %s to %s", kind, least, most)
	case least != "":
		return kind + " ≥ " + least
	}
	return kind
}

func presetsTable() string {
	table := "| Name | Protocol | Base URL | Key variables |\n|---|---|---|---|\n"
	for _, preset := range catalog.Presets() {
		base, variables := "`"+preset.BaseURL+"`", "`"+strings.Join(preset.KeyVariables, "`, `")+"`"
		if preset.BaseURL == "" {
			base = "yours, as in `" + preset.ExampleURL + "`"
		}
		if preset.Keyless {
			variables = "needs no key"
		}
		if !preset.Local && len(preset.KeyVariables) == 0 {
			base, variables = "`"+preset.ExampleURL+"`", "none; see [accounts.md](accounts.md)"
		}
		table += fmt.Sprintf("| `%s` | `%s` | %s | %s |\n", preset.Name, preset.Protocol, base, variables)
	}
	return table
}
