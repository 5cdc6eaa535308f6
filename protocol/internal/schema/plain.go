package schema

import (
	"slices"
	"strings"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
)

// Plain returns a schema with an object root, its references inlined, and only
// the keywords that every vendor knows: type, description, enum, properties,
// required, items and anyOf.
func Plain(raw string) string {
	root, _ := rawjson.Parse(ObjectRoot(raw))
	p := plainer{references: references{root: root}}
	p.write(root)
	return p.out.String()
}

type plainer struct {
	references
	out rawjson.Builder
}

// flatten calls done with the schemas that all apply to one value. It nests, so
// that a reference stays open while the properties under it are written.
func (p *plainer) flatten(pending, layers []rawjson.Value, done func([]rawjson.Value)) {
	if len(pending) == 0 || len(layers) == maxReferences {
		done(layers)
		return
	}
	schema, rest := pending[0], pending[1:]
	for _, branch := range schema.Get("allOf").Items() {
		rest = append(rest, branch)
	}
	layers = append(layers, schema)
	followed := false
	p.follow(schema, func(target rawjson.Value) {
		followed = true
		p.flatten(append(rest, target), layers, done)
	})
	if !followed {
		p.flatten(rest, layers, done)
	}
}

func (p *plainer) write(schema rawjson.Value) {
	p.flatten([]rawjson.Value{schema}, nil, func(layers []rawjson.Value) {
		p.out.Open('{')
		kind := typeOf(layers)
		if kind != "" {
			p.out.Key("type").Str(kind)
		}
		if description := first(layers, "description"); description.Kind() == rawjson.String {
			p.out.Key("description").Raw(description.Raw())
		}
		if only := first(layers, "const"); only.Exists() {
			p.out.Key("enum").Open('[').Raw(only.Raw()).Close(']')
		} else if values := first(layers, "enum"); values.Exists() {
			p.out.Key("enum").Raw(values.Raw())
		}
		p.writeProperties(layers)
		if kind == "array" {
			p.out.Key("items")
			p.write(first(layers, "items"))
		}
		p.writeBranches(first(layers, "anyOf", "oneOf"))
		p.out.Close('}')
	})
}

func (p *plainer) writeProperties(layers []rawjson.Value) {
	if !first(layers, "properties").Exists() {
		return
	}
	written := map[string]bool{}
	p.out.Key("properties").Open('{')
	for _, layer := range layers {
		for name, property := range layer.Get("properties").Fields() {
			if !written[name] {
				written[name] = true
				p.out.Key(name)
				p.write(property)
			}
		}
	}
	p.out.Close('}')

	var required []string
	for _, layer := range layers {
		for _, name := range layer.Get("required").Items() {
			if written[name.Str()] {
				delete(written, name.Str())
				required = append(required, name.Raw())
			}
		}
	}
	if len(required) > 0 {
		p.out.Key("required").Open('[').Raw(strings.Join(required, ",")).Close(']')
	}
}

func (p *plainer) writeBranches(branches rawjson.Value) {
	if branches.At(0).Exists() {
		p.out.Key("anyOf").Open('[')
		for _, branch := range branches.Items() {
			p.write(branch)
		}
		p.out.Close(']')
	}
}

// typeOf takes the first type of a list that is not null.
func typeOf(layers []rawjson.Value) string {
	declared := first(layers, "type")
	for _, kind := range declared.Items() {
		if kind.Str() != "null" {
			return kind.Str()
		}
	}
	if !declared.Exists() && first(layers, "properties", "$ref").Exists() &&
		!first(layers, "anyOf", "oneOf", "enum", "const").Exists() {
		return "object"
	}
	return declared.Str()
}

func first(layers []rawjson.Value, keywords ...string) rawjson.Value {
	for _, keyword := range keywords {
		if i := slices.IndexFunc(layers, func(layer rawjson.Value) bool { return layer.Get(keyword).Exists() }); i >= 0 {
			return layers[i].Get(keyword)
		}
	}
	return rawjson.Value{}
}
