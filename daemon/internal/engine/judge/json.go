package judge

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/belay-llm/belay/protocol/llm"
)

// cutJSON takes the object, or the list of objects, that text begins with, whole or as far as it has come.
// It escapes the line breaks that models leave in strings, and stops at a tag, where a brace is missing.
// With a quote, that stands around strings, and keys are bare.
func cutJSON(text, quote string) (value, rest string, result fit) {
	if result := opensJSON(text, quote); result != yes {
		return "", "", result
	}
	var out strings.Builder
	for depth := 0; text != ""; {
		piece, length := text[:1], 1
		switch c := text[0]; {
		case c == '"':
			piece, length = cutString(text)
		case quote != "" && strings.HasPrefix(text, quote):
			inner, _, closed := strings.Cut(text[len(quote):], quote)
			if !closed {
				return out.String(), "", maybe
			}
			piece, length = string(llm.Quote(inner)), len(quote+inner+quote)
		case quote != "" && strings.HasPrefix(quote, text):
			return out.String(), "", maybe
		case quote != "" && isWordRune(rune(c)):
			piece, length = cutBareKey(text)
		case c == '<':
			return out.String(), text, yes
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
		out.WriteString(piece)
		text = text[length:]
		if depth == 0 {
			return out.String(), text, yes
		}
	}
	return out.String(), "", maybe
}

func opensJSON(text, quote string) fit {
	openings := []string{`{ "`, "{ }", `[ { "`}
	if quote != "" {
		openings = []string{"{"}
	}
	compact := strings.Join(strings.Fields(text[:min(len(text), longestLead)]), "")
	best := no
	for _, opening := range openings {
		opening = strings.ReplaceAll(opening, " ", "")
		_, result := matchOne(compact, opening, opening)
		best = max(best, result)
	}
	if best == maybe && len(text) > longestLead {
		return no
	}
	return best
}

func cutString(text string) (literal string, length int) {
	var out strings.Builder
	for escaped := false; length < len(text); {
		c := text[length]
		length++
		if c < ' ' {
			fmt.Fprintf(&out, `\u%04x`, c)
		} else {
			out.WriteByte(c)
		}
		if c == '"' && !escaped && length > 1 {
			break
		}
		escaped = c == '\\' && !escaped
	}
	return out.String(), length
}

// cutBareKey quotes a word if it is a key, and leaves a number or a constant as it is.
func cutBareKey(text string) (piece string, length int) {
	length = strings.IndexFunc(text, func(r rune) bool { return r == ':' || !isWordRune(r) })
	switch {
	case length < 0:
		return text, len(text)
	case length > 0 && text[length] == ':':
		return `"` + text[:length] + `"`, length
	}
	return text[:max(length, 1)], max(length, 1)
}

func isJSON(text string) bool { return json.Valid([]byte(text)) }
