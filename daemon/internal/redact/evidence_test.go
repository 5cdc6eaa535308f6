package redact

import (
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
	"testing"
)

func TestEchoesOfTheRequestAreRemoved(t *testing.T) {
	const model, code = "a-model-with-a-very-long-name-20260101", "func pay() {\n\tuse(\"card\")\n\treturn hidden\n}"
	request, _ := json.Marshal(
		map[string]any{"model": model, "max_completion_tokens": 5, "messages": []string{code, "pin 12"}},
	)
	escaped, _ := json.Marshal(code)
	twice, _ := json.Marshal(string(escaped))
	for text, want := range map[string]string{
		"Cannot read: " + code + " (line 1)":         "Cannot read: […] (line 1)",
		"got " + string(escaped) + ".":               "got […].",
		"got " + string(twice)[3:len(twice)-3] + ".": "got […].",
		`{"msg":"bad","input":"pin 12"}`:             `{"msg":"bad","input":"[…]"}`,
		"No model " + model + ".":                    "No model " + model + ".",
		"Use 'max_completion_tokens'.":               "Use 'max_completion_tokens'.",
	} {
		got, other := text, "untouched"
		if Scrub(request, model, &got, &other); got != want || other != "untouched" {
			t.Errorf("%q became %q and %q, want %q", text, got, other, want)
		}
	}
}

func FuzzScrubKeepsItsTextsApart(f *testing.F) {
	f.Add(`{"a":"0123456789abcdefghijklmnopqrstuvwxyz"}`, `"input":"0123456789abc`, "defghijklmnopqrstuvwxyz")
	f.Fuzz(func(t *testing.T, request, first, second string) {
		last := "end"
		if Scrub([]byte(request), "m", &first, &second, &last); strings.Contains(first+second+last, "\x00") {
			t.Fatalf("got %q, %q, %q", first, second, last)
		}
	})
}

func TestOnlyTellingHeadersAreKept(t *testing.T) {
	header := http.Header{
		"Set-Cookie":  {"s=1"},
		"Retry-After": {"3"},
		"Server":      {"edge\x1b[2J"},
		"Location":    {"https://sso.test/in?ticket=1"},
	}
	want := map[string]string{"retry-after": "3", "server": "edge[2J", "location": "https://sso.test/in"}
	if got := Headers(header, strings.Clone); !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v", got)
	}
}
