// Package schema narrows tools' JSON Schemas to the subsets that vendors accept.
// A narrowed schema may admit more than the original, but keeps every argument.
package schema

import (
	"slices"
	"strings"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
)

const noArguments = `{"type":"object","properties":{}}`

// notAtRoot are the keywords that Anthropic or OpenAI reject at the top of a tool's schema.
var notAtRoot = []string{"oneOf", "anyOf", "allOf", "$ref", "enum", "const", "not"}

// ObjectRoot returns raw if its root is a plain object. Otherwise it merges the
// root's alternatives into one object; no schema at all takes no arguments.
func ObjectRoot(raw string) string {
	root, _ := rawjson.Parse(raw)
	if root.Kind() != rawjson.Object {
		return noArguments
	}
	has := func(keyword string) bool { return root.Get(keyword).Exists() }
	if root.Get("type").Str() == "object" && !slices.ContainsFunc(notAtRoot, has) {
		return raw
	}
	merged := merger{references: references{root: root}, choices: map[string][]string{}}
	required := merged.add(root)

	edit := rawjson.Edit(root)
	for _, keyword := range notAtRoot {
		edit.Delete(root, keyword)
	}
	edit.Set(root, "type", `"object"`)
	edit.Set(root, "properties", merged.properties())
	if len(required) > 0 {
		edit.Set(root, "required", "["+strings.Join(required, ",")+"]")
	}
	return edit.String()
}

// merger gathers the properties of a schema and of all its branches.
type merger struct {
	references
	names   []string
	choices map[string][]string
}

// add returns the quoted names that every value of the schema must have.
func (m *merger) add(schema rawjson.Value) (required []string) {
	for name, property := range schema.Get("properties").Fields() {
		known := m.choices[name]
		if known == nil {
			m.names = append(m.names, name)
		}
		if len(known) < maxReferences && !slices.Contains(known, property.Raw()) {
			m.choices[name] = append(known, property.Raw())
		}
	}
	for _, name := range schema.Get("required").Items() {
		required = append(required, name.Raw())
	}
	m.follow(schema, func(target rawjson.Value) { required = append(required, m.add(target)...) })
	for _, branch := range schema.Get("allOf").Items() {
		required = append(required, m.add(branch)...)
	}
	required = slices.Concat(required, m.addEither(schema.Get("anyOf")), m.addEither(schema.Get("oneOf")))
	slices.Sort(required)
	return slices.Compact(required)
}

func (m *merger) addEither(branches rawjson.Value) (common []string) {
	for i, branch := range branches.Items() {
		required := m.add(branch)
		if i == 0 {
			common = slices.Clone(required)
		}
		common = slices.DeleteFunc(common, func(name string) bool {
			_, found := slices.BinarySearch(required, name)
			return !found
		})
	}
	return common
}

func (m *merger) properties() string {
	var b rawjson.Builder
	b.Open('{')
	for _, name := range m.names {
		if choices := m.choices[name]; len(choices) == 1 {
			b.Key(name).Raw(choices[0])
		} else {
			b.Key(name).Open('{').Key("anyOf").Open('[').Raw(strings.Join(choices, ",")).Close(']').Close('}')
		}
	}
	return b.Close('}').String()
}
