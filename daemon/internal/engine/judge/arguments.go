package judge

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/belay-llm/belay/protocol/llm"
)

// typedArguments gives a JSON object's values the types that the tool's schema wants, where the model has quoted them.
func typedArguments(tool *llm.Tool, object string) (arguments string, ok bool) {
	if !isJSON(object) || !gjson.Parse(object).IsObject() {
		return "", false
	}
	var members []string
	var last gjson.Result
	for key, value := range gjson.Parse(object).ForEach {
		typed := value.Raw
		if types := typesOf(tool, key.Str); value.Type == gjson.String && !slices.Contains(types, "string") {
			typed = asOneOf(types, value.Str)
		}
		members, last = append(members, key.Raw+":"+typed), value
	}
	if tool.Custom { // it takes free text
		return last.Str, len(members) == 1 && last.Type == gjson.String
	}
	return "{" + strings.Join(members, ",") + "}", true
}

var otherTypes = []string{"null", "boolean", "number", "array", "object"}

// typedValue is JSON for an argument that was written as bare text.
func typedValue(tool *llm.Tool, f fields, text string) string {
	types := typesOf(tool, f.key)
	// Some dialects say whether a value is a string, which settles what the schema leaves open.
	isString := strings.Contains(f.more, `string="true"`) || strings.Contains(f.more, `type="string"`)
	isOther := !isString && (strings.Contains(f.more, "string=") || strings.Contains(f.more, "type="))
	switch {
	case isString && slices.Contains(types, "string"):
		types = nil
	case isOther && types == nil:
		types = otherTypes
	}
	return asOneOf(types, text)
}

// pythonConstants are how models that think in Python write JSON's.
var pythonConstants = map[string]string{"True": "true", "False": "false", "None": "null"}

// asOneOf is text as a value of one of the types, or else as a string, for the agent to refuse in its own words.
func asOneOf(types []string, text string) string {
	literal := strings.TrimSpace(text)
	if constant, found := pythonConstants[literal]; found && !slices.Contains(types, "string") {
		literal = constant
	}
	if isJSON(literal) && slices.Contains(types, typeOf(gjson.Parse(literal))) {
		return literal
	}
	return string(llm.Quote(text))
}

func typeOf(value gjson.Result) string {
	switch {
	case value.Type == gjson.Null:
		return "null"
	case value.IsBool():
		return "boolean"
	case value.Type == gjson.Number:
		return "number"
	case value.IsArray():
		return "array"
	case value.IsObject():
		return "object"
	}
	return "quoted" // which no schema asks for, so that quotation marks stay part of a string
}

// typesOf lists the types that an argument may have, or none if the schema does not say.
func typesOf(tool *llm.Tool, key string) (types []string) {
	root := gjson.Parse(tool.Schema)
	pending := []gjson.Result{root.Get("properties." + gjson.Escape(key))}
	const mostSchemas = 32 // references may go round
	for i := 0; i < min(len(pending), mostSchemas); i++ {
		schema := pending[i]
		for _, name := range schema.Get("type").Array() {
			types = append(types, strings.Replace(strings.ToLower(name.Str), "integer", "number", 1))
		}
		for _, value := range append(schema.Get("enum").Array(), schema.Get("const").Array()...) {
			types = append(types, strings.Replace(typeOf(value), "quoted", "string", 1))
		}
		for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
			pending = append(pending, schema.Get(keyword).Array()...)
		}
		if path, local := strings.CutPrefix(schema.Get("$ref").Str, "#/"); local {
			pending = append(pending, root.Get(strings.ReplaceAll(gjson.Escape(path), `\/`, ".")))
		}
	}
	return types
}
