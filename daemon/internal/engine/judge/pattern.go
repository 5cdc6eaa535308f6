package judge

import (
	"cmp"
	"strings"
)

// fit is how a text meets a pattern.
type fit uint8

const (
	no fit = iota
	// maybe is a text that ends before it is known.
	maybe
	yes
)

// fields are what a pattern's holes have matched.
type fields struct{ name, key, more string }

const (
	// miniMaxToken comes before each tag of MiniMax's.
	miniMaxToken = "]<]minimax[>["
	// These bound the holes, in bytes, so that prose is not held for long on their account.
	longestName, longestMore, longestNamespace = 128, 80, 10
)

// match reads the start of text by a pattern, and returns the text after it. In a pattern:
//
//	space          any white space, or none
//	< and </       also with a namespace, as in <seed:tool_call> and </｜DSML｜invoke>
//	|  _  "        also ｜ or several bars,  ▁,  '
//	{name} {key}   a word
//	{more}         the least of one line that lets the rest match
func match(pattern, text string, f *fields) (string, fit) {
	for pattern != "" {
		if text == "" {
			return "", maybe
		}
		length, result := 1, yes
		switch pattern[0] {
		case ' ':
			text = strings.TrimLeft(text, blanks)
		case '<':
			if strings.HasPrefix(pattern, "</") {
				length = 2
			}
			text, result = matchBracket(pattern[:length], text)
		case '|':
			text, result = matchOne(text, "|", "｜")
			text = strings.TrimLeft(text, "|｜")
		case '_':
			text, result = matchOne(text, "_", "▁")
		case '"':
			text, result = matchOne(text, `"`, "'")
		case '{':
			length = strings.IndexByte(pattern, '}') + 1
			switch pattern[:length] {
			case "{name}":
				f.name, text, result = matchWord(text)
			case "{key}":
				f.key, text, result = matchWord(text)
			default:
				return matchMore(pattern[length:], text, f)
			}
		default:
			text, result = matchOne(text, pattern[:1], pattern[:1])
		}
		if result != yes {
			return "", result
		}
		pattern = pattern[length:]
	}
	return text, yes
}

func matchOne(text, either, or string) (string, fit) {
	if rest, found := strings.CutPrefix(text, either); found {
		return rest, yes
	}
	if rest, found := strings.CutPrefix(text, or); found {
		return rest, yes
	}
	if strings.HasPrefix(either, text) || strings.HasPrefix(or, text) {
		return "", maybe
	}
	return "", no
}

func matchBracket(bracket, text string) (string, fit) {
	if strings.HasPrefix(miniMaxToken, text) {
		return "", maybe
	}
	text, result := matchOne(strings.TrimPrefix(text, miniMaxToken), bracket, bracket)
	if result != yes {
		return "", result
	}
	if rest, result := match(" | DSML | ", text, nil); result != no {
		return rest, result
	}
	start := text[:min(len(text), longestNamespace)]
	rest := strings.TrimLeft(start, "abcdefghijklmnopqrstuvwxyz")
	switch {
	case rest == "" && len(start) < longestNamespace:
		return "", maybe
	case rest != start && strings.HasPrefix(rest, ":"):
		return text[len(start)-len(rest)+1:], yes
	}
	return text, yes
}

func isWordRune(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("_-.:$", r)
}

func matchWord(text string) (word, rest string, result fit) {
	start := text[:min(len(text), longestName)]
	length := strings.IndexFunc(start, func(r rune) bool { return !isWordRune(r) })
	switch {
	case length > 0:
		return text[:length], text[length:], yes
	case length < 0 && len(text) < longestName:
		return "", "", maybe
	}
	return "", "", no
}

func matchMore(pattern, text string, f *fields) (string, fit) {
	for i := 0; i < longestMore && (i == 0 || text[i-1] != '\n'); i++ {
		if rest, result := match(pattern, text[i:], f); result != no {
			f.more = cmp.Or(text[:i], f.more)
			return rest, result
		}
	}
	return "", no
}
