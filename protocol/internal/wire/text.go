package wire

import (
	"strings"
	"unicode"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/llm"
)

// The roles by name, and their usual names.
var (
	Roles = map[string]llm.Role{
		"user": llm.User, "assistant": llm.Assistant, "system": llm.System, "developer": llm.System,
	}
	RoleNames = [...]string{llm.User: "user", llm.Assistant: "assistant", llm.System: "system"}
)

// Literal is a string as it was written, or "" for any other value.
func Literal(v rawjson.Value) llm.Quoted {
	if v.Kind() != rawjson.String {
		return ""
	}
	return llm.Quoted(v.Raw())
}

// TextPart is a part of plain text.
func TextPart(text llm.Quoted) llm.Part { return llm.Part{Kind: llm.TextPart, Text: text} }

// AppendText adds a part for text that is not empty.
func AppendText(parts []llm.Part, text llm.Quoted) []llm.Part {
	if text.Empty() {
		return parts
	}
	return append(parts, TextPart(text))
}

// Join concatenates the literals that are not empty, without decoding them.
func Join(separator string, literals ...llm.Quoted) llm.Quoted {
	var insides []string
	last := llm.Quoted(`""`)
	for _, literal := range literals {
		if !literal.Empty() {
			insides = append(insides, string(literal[1:len(literal)-1]))
			last = literal
		}
	}
	if len(insides) < 2 {
		return last
	}
	glue := rawjson.Quote(separator)
	return llm.Quoted(`"` + strings.Join(insides, glue[1:len(glue)-1]) + `"`)
}

// isSpace reports whether any vendor's runtime takes r for white space.
func isSpace(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || (r >= 0x1C && r <= 0x1F) }

// TrimEnd removes white space from the end of text, where a prefill may have none.
func TrimEnd(text string) string { return strings.TrimRightFunc(text, isSpace) }

// Blank reports whether a literal holds only white space. It decodes one only if it must.
func Blank(literal llm.Quoted) bool {
	for i := 1; i < len(literal)-1; i++ {
		switch c := literal[i]; {
		case c == '\\' && strings.IndexByte("nrt", literal[i+1]) >= 0:
			i++
		case c == '\\' || c > unicode.MaxASCII:
			return strings.TrimLeftFunc(literal.Text(), isSpace) == ""
		case c != ' ':
			return false
		}
	}
	return true
}

// Base64 makes a client's encoded data safe to put between quotes. Line breaks
// are taken out; ok is false if it holds anything else that is not base64.
func Base64(data string) (clean string, ok bool) {
	wrapped := false
	for i := range len(data) {
		switch base64Bytes[data[i]] {
		case 0:
			return "", false
		case ' ':
			wrapped = true
		}
	}
	if wrapped {
		data = strings.Join(strings.Fields(data), "")
	}
	return data, true
}

var base64Bytes = func() (table [256]byte) {
	for _, c := range "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=-_" {
		table[c] = 'a'
	}
	for _, c := range " \t\r\n" {
		table[c] = ' '
	}
	return table
}()
