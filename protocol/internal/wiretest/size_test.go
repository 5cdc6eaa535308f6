package wiretest_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/belay-llm/belay/protocol/anthropic"
	"github.com/belay-llm/belay/protocol/chat"
	"github.com/belay-llm/belay/protocol/internal/wiretest"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/responses"
)

// prompts hold a TEXT, and an image and a signature of BLOB.
var prompts = map[llm.Inbound]string{
	chat.Format{}: `{"model":"m","messages":[{"role":"user","content":[{"type":"text","text":TEXT},` +
		`{"type":"image_url","image_url":BLOB}]},{"role":"assistant","reasoning_details":[BLOB]}]}`,
	responses.Format{}: `{"model":"m","input":[{"role":"user","content":[{"type":"input_text","text":TEXT},` +
		`{"type":"input_image","image_url":BLOB}]},{"type":"reasoning","encrypted_content":BLOB}]}`,
	anthropic.Format{}: `{"model":"m","max_tokens":1,"messages":[{"role":"user","content":[{"type":"text","text":TEXT},` +
		`{"type":"image","source":{"type":"base64","data":BLOB}},{"type":"thinking","signature":BLOB}]}]}`,
}

func plain(text string) string { return string(llm.Quote(text)) }

func escaped(text string) string {
	var literal strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		fmt.Fprintf(&literal, `\u%04x`, unit)
	}
	return `"` + literal.String() + `"`
}

func measure(t testing.TB, format llm.Inbound, body, text, blob string) *llm.Call {
	t.Helper()
	return wiretest.Parse(t, format, strings.NewReplacer("TEXT", text, "BLOB", blob).Replace(body))
}

func TestAPromptHasOneSizeHoweverItIsWritten(t *testing.T) {
	for format, body := range prompts {
		empty := measure(t, format, body, `""`, `"A"`)
		rapid.Check(t, func(r *rapid.T) {
			text := rapid.String().Draw(r, "text")
			indented := strings.ReplaceAll(body, ",", " ,\n\t")
			for _, call := range []*llm.Call{
				measure(t, format, body, plain(text), `"A/B/"`),
				measure(t, format, indented, escaped(text), `"A\/B\/"`),
			} {
				if got, want := call.TextBytes-empty.TextBytes, utf8.RuneCountInString(text); got != want {
					r.Fatalf("%s: the text counts as %d, want %d", call.Body.Raw(), got, want)
				}
				if got, want := call.EstimatedTokens(), 1001+(empty.TextBytes+len(text))/4; got != want {
					r.Fatalf("%s: estimated %d tokens, want %d", call.Body.Raw(), got, want)
				}
			}
		})
	}
}
