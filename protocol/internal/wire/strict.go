package wire

import (
	"iter"
	"strings"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
)

// Subschemas ranges over a JSON Schema and every schema inside it.
func Subschemas(root rawjson.Value) iter.Seq[rawjson.Value] {
	return func(yield func(rawjson.Value) bool) { visit(root, yield) }
}

func visit(schema rawjson.Value, yield func(rawjson.Value) bool) bool {
	if schema.Kind() != rawjson.Object {
		return true
	}
	more := yield(schema)
	for keyword, value := range schema.Fields() {
		switch keyword {
		case "properties", "$defs", "definitions":
			for _, inner := range value.Fields() {
				more = more && visit(inner, yield)
			}
		case "anyOf", "oneOf", "allOf", "prefixItems":
			for _, inner := range value.Items() {
				more = more && visit(inner, yield)
			}
		case "items":
			more = more && visit(value, yield)
		}
	}
	return more
}

// DescribesObject reports whether a schema admits objects by name.
func DescribesObject(schema rawjson.Value) bool {
	return schema.Get("properties").Exists() || strings.Contains(schema.Get("type").Raw(), `"object"`)
}

// FitsOpenAIStrict reports whether every object of a schema is closed and
// requires all its properties. Anthropic's strict mode does not ask for the latter.
func FitsOpenAIStrict(root rawjson.Value) bool {
	for schema := range Subschemas(root) {
		if DescribesObject(schema) && (schema.Get("additionalProperties").Raw() != "false" ||
			schema.Get("required").Len() != schema.Get("properties").Len()) {
			return false
		}
	}
	return DescribesObject(root)
}
