package jsonedit

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/tailscale/hujson"
)

const sample = `// Mine
{
	"providers": {
	},
	// The routes
	"routes": {
		"tall": [ // best first
			"a", // about a
			// above b
			"b", /* about b */
			"c" // about c
		],
		// "old": ["x"],
		"flat": ["a", "b"], // about flat
	}
}
`

func edited(t *testing.T, text, path, value string) string {
	t.Helper()
	d, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	if value == "" {
		d.Delete(strings.Fields(path))
	} else if err := d.Set(strings.Fields(path), []byte(value)); err != nil {
		t.Fatal(err)
	}
	return string(d.Bytes())
}

func TestOnlyWhatChangesIsTouched(t *testing.T) {
	const tall = "\t\t\t\"a\", // about a\n\t\t\t// above b\n\t\t\t\"b\", /* about b */\n\t\t\t\"c\" // about c\n"
	for _, c := range []struct{ path, value, old, new string }{
		{"routes tall", `["a","b","c"]`, "", ""},
		{"routes none", "", "", ""},
		{"routes tall", `["c","b","d"]`, tall, "\t\t\t\"c\", // about c\n\t\t\t// above b\n\t\t\t\"b\", /* about b */\n\t\t\t\"d\"\n"},
		{"routes tall", `["a"]`, tall, "\t\t\t\"a\" // about a\n\t\t\t// above b\n"},
		{"routes flat", `["b","c","a"]`, `["a", "b"]`, `["b", "c", "a"]`},
		{"routes flat", `["c","b"]`, `["a", "b"]`, `["c", "b"]`},
		{"routes flat", "", "\t\t\"flat\": [\"a\", \"b\"], // about flat\n", ""},
		{"routes new", `["a","b"]`, "about flat\n", "about flat\n\t\t\"new\": [\"a\", \"b\"],\n"},
		{"providers p url", `"u"`, "{\n\t},", "{\n\t\t\"p\": {\n\t\t\t\"url\": \"u\"\n\t\t}\n\t},"},
		{"n", `1`, "\t}\n}", "\t},\n\t\"n\": 1\n}"},
	} {
		want := strings.Replace(sample, c.old, c.new, 1)
		if got := edited(t, sample, c.path, c.value); got != want {
			t.Errorf("setting %s to %s gave\n%s\nnot\n%s", c.path, c.value, got, want)
		}
	}
}

func TestSmallDocuments(t *testing.T) {
	for _, c := range [][4]string{
		{"", "a b", `["x"]`, "{\n  \"a\": {\n    \"b\": [\n      \"x\"\n    ]\n  }\n}\n"},
		{"// note\n", "a", `1`, "// note\n{\n  \"a\": 1\n}\n"},
		{`{"a": null}`, "a b", `1`, `{"a": {"b": 1}}`},
		{`{"a": 1}`, "b", `["x","y"]`, `{"a": 1, "b": ["x", "y"]}`},
		{`{ "a": 1, "b": 2 }`, "a", "", `{ "b": 2 }`},
		{`{"a": {"x": 1 /* why */, "y": 2}}`, "a", `{"z":3,"x":4}`, `{"a": {"x": 4 /* why */, "z": 3}}`},
	} {
		if got := edited(t, c[0], c[1], c[2]); got != c[3] {
			t.Errorf("%q gave %q", c[:3], got)
		}
	}
}

func FuzzSetChangesOneValue(f *testing.F) {
	f.Add(sample, "routes", "tall", `["c","a","a"]`)
	f.Add("{\"a\":{\"b\":[1, // x\n2,3]/*\n*/}}", "a", "b", `[3,1]`)
	f.Add(`{"a":{"b":{"c":[{}],"d":1}}}`, "a", "b", `{"c":[{"e":2}]}`)
	f.Fuzz(func(t *testing.T, text, outer, inner, value string) {
		decode := func(text []byte) (decoded map[string]map[string]any, err error) {
			plain, err := hujson.Standardize(text)
			if err == nil {
				err = json.Unmarshal(plain, &decoded)
			}
			return decoded, err
		}
		want, err := decode([]byte(text))
		var wanted any
		if err != nil || want[outer] == nil || json.Unmarshal([]byte(value), &wanted) != nil || ambiguous(text) ||
			ambiguous(value) || strings.ToValidUTF8(inner, "") != inner {
			return
		}
		want[outer][inner] = wanted
		d, _ := Parse([]byte(text))
		if err := d.Set([]string{outer, inner}, []byte(value)); err != nil {
			t.Fatal(err)
		}
		if got, err := decode(d.Bytes()); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %s: %v", d.Bytes(), err)
		}
	})
}

// ambiguous reports an object that has a name twice.
func ambiguous(text string) bool {
	root, _ := hujson.Parse([]byte(text))
	for value := range root.All() {
		seen := map[string]bool{}
		for _, member := range open(value, "", "").items {
			if member.name.Value != nil && seen[member.key()] {
				return true
			}
			seen[member.key()] = true
		}
	}
	return false
}
