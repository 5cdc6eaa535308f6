package markdown

import "testing"

func TestWhatComesNextIsQuotedOnlyInCodeOrAQuotation(t *testing.T) {
	for text, want := range map[string]bool{
		"":                                false,
		"Use `":                           true,
		"Use `a` or ":                     false,
		"Use ``a ` b":                     true,
		"A stray ` here\n":                false,
		"About ~5 ms, ~~not~~ ":           false,
		"```go\n":                         true,
		"Like so: ```xml\n":               true,
		"```go\nx\n```\n":                 false,
		"```go\r\nx\r\n``` \r\n":          false,
		"```go\nx\n```go\n":               true,
		"````md\n```\nx\n```\n":           true,
		"~~~\n```\n":                      true,
		"~~~\nx\n~~~\n":                   false,
		"```one line```\n":                false,
		"1. Run:\n   ```\n   x\n   ```\n": false,
		"Indented:\n\n    ":               true,
		"Indented:\n\n\t":                 true,
		"> ":                              true,
		"> said\n\na > ":                  false,
	} {
		var piecewise Cursor
		for i := range len(text) {
			piecewise.Advance(text[i : i+1])
		}
		if got := After(text); got.Quoted() != want || got != piecewise {
			t.Errorf("after %q: %+v, and in pieces %+v", text, got, piecewise)
		}
	}
}

func TestTheFenceThatIsOpen(t *testing.T) {
	for text, want := range map[string]string{"a": "", "````go": "````", "~~~\nx": "~~~", "```\nx\n```": ""} {
		if got := After(text).Fence(); got != want {
			t.Errorf("after %q: %q, want %q", text, got, want)
		}
	}
}
