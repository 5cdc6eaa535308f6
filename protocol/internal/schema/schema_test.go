package schema

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

var roots = map[string]string{
	"":     noArguments,
	"true": noArguments,
	"{}":   noArguments,
	`{ "type": "object", "properties": {"a": {"anyOf": []}} }`: `{ "type": "object", "properties": {"a": {"anyOf": []}} }`,
	`{"type":["object","null"],"properties":{"a":{}}}`:         `{"type":"object","properties":{"a":{}}}`,

	`{"oneOf":[{"properties":{"k":{"const":1},"a":{}},"required":["k","a"]},{"properties":{"k":{"const":2}},"required":["k"]}]}`: `{"type":"object",` +
		`"properties":{"k":{"anyOf":[{"const":1},{"const":2}]},"a":{}},"required":["k"]}`,
	`{"allOf":[{"$ref":"#/$defs/a~1b"},{"properties":{"b":{}},"required":["b"]}],"$defs":{"a/b":{"properties":{"a":{}},"required":["a"]}}}`: `{"$defs":` +
		`{"a/b":{"properties":{"a":{}},"required":["a"]}},"type":"object","properties":{"a":{},"b":{}},"required":["a","b"]}`,
	`{"$ref":"#/d","d":{"$ref":"#/d"}}`: `{"d":{"$ref":"#/d"},"type":"object","properties":{}}`,
}

func TestObjectRoot(t *testing.T) {
	for raw, want := range roots {
		if got := ObjectRoot(raw); got != want {
			t.Errorf("%s\n got %s\nwant %s", raw, got, want)
		}
	}
}

func TestPlain(t *testing.T) {
	const defs = `"$defs":{"n":{"description":"node","properties":{"next":{"$ref":"#/$defs/n"}},"required":["next","gone"]},"s":{"type":"string"}}`
	for property, want := range map[string]string{
		`{"type":["null","string"],"format":"uri","default":"a"}`: `{"type":"string"}`,
		`{"oneOf":[{"const":1},{"$ref":"#/$defs/s"}]}`:            `{"anyOf":[{"enum":[1]},{"type":"string"}]}`,
		`{"type":"array"}`: `{"type":"array","items":{}}`,
		`{"allOf":[{"$ref":"#/$defs/s"}],"description":"d"}`: `{"type":"string","description":"d"}`,
		`{"$ref":"#/$defs/n"}`:                               `{"type":"object","description":"node","properties":{"next":{"type":"object"}},"required":["next"]}`,
	} {
		// The property is named like a keyword, which must not get it dropped.
		got := Plain(
			`{"$schema":"x","type":"object","additionalProperties":false,"properties":{"format":` + property + "}," + defs + "}",
		)
		want = `{"type":"object","properties":{"format":` + want + "}}"
		if got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

func TestReferencesThatMultiplyStaySmall(t *testing.T) {
	raw := `{"$ref":"#/d0"`
	for i := range 60 {
		raw += strings.ReplaceAll(
			fmt.Sprintf(`,"d%d":{"allOf":[R,R],"properties":{"a":R,"b":R}}`, i),
			"R",
			fmt.Sprintf(`{"$ref":"#/d%d"}`, i+1),
		)
	}
	if got := Plain(raw + "}"); len(got) > 1<<20 || !json.Valid([]byte(got)) {
		t.Errorf("%d bytes", len(got))
	}
}

func TestArguments(t *testing.T) {
	for text, want := range map[string]string{" ": "{}", `{"a": 1} `: `{"a": 1}`, `{"a`: `{"input":"{\"a"}`, "[]": `{"input":"[]"}`} {
		if got := Arguments(text); got != want {
			t.Errorf("Arguments(%q) = %s", text, got)
		}
	}
}

func FuzzSchemas(f *testing.F) {
	for raw := range roots {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		for _, got := range []string{ObjectRoot(raw), Plain(raw)} {
			if !json.Valid([]byte(got)) || ObjectRoot(got) != got {
				t.Fatalf("got %s", got)
			}
		}
	})
}
