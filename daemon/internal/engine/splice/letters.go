package splice

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

func isLetter(r rune) bool   { return unicode.IsLetter(r) || unicode.IsDigit(r) }
func isNoLetter(r rune) bool { return !isLetter(r) }

// lettersOf keeps the letters and digits of text, in lower case. Repeats are
// looked for in these, since models change spacing and punctuation as they copy.
func lettersOf(text string) string {
	return strings.Map(func(r rune) rune {
		if !isLetter(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
}

// offsetOf is where in text the letter is that follows the first count bytes of its letters.
func offsetOf(text string, count int) int {
	for i, r := range text {
		if !isLetter(r) {
			continue
		}
		count -= utf8.RuneLen(unicode.ToLower(r))
		if count < 0 {
			return i
		}
	}
	return len(text)
}

// splitEnd divides text after its last letter.
func splitEnd(text string) (words, end string) {
	words = strings.TrimRightFunc(text, isNoLetter)
	return words, text[len(words):]
}

// likeMarks are the sets within which models swap one mark for another.
var likeMarks = []string{`"'“”‘’«»`, "-‐‑–—", ",;:，；：、", ".!。！…"}

func alike(a, b rune) bool {
	for _, set := range likeMarks {
		if strings.ContainsRune(set, a) {
			return strings.ContainsRune(set, b)
		}
	}
	return a == b
}

// skipMarks drops from text its copy of some punctuation, in which any mark may be changed or missing.
func skipMarks(text, marks string) string {
	for _, mark := range marks {
		next := strings.TrimLeftFunc(text, unicode.IsSpace)
		if r, size := utf8.DecodeRuneInString(next); !unicode.IsSpace(mark) && alike(mark, r) {
			text = next[size:]
		}
	}
	return text
}

// trimMarks is skipMarks at the end of text.
func trimMarks(text, marks string) string {
	for _, mark := range slices.Backward([]rune(marks)) {
		before := strings.TrimRightFunc(text, unicode.IsSpace)
		if r, size := utf8.DecodeLastRuneInString(before); !unicode.IsSpace(mark) && alike(mark, r) {
			text = before[:len(before)-size]
		}
	}
	return text
}

// skipSpace drops from text its copy of some white space, in which a tab and tabWidth spaces are the same.
func skipSpace(text, space string, tabWidth int) string {
	indent := strings.Repeat(" ", tabWidth)
	for space != "" && text != "" {
		inText, inSpace := 0, 1
		switch {
		case text[0] == space[0], space[0] == '\n' && text[0] == ' ':
			inText = 1
		case text[0] == '\r':
			inText, inSpace = 1, 0
		case space[0] == '\t':
			inText = commonPrefix(text, indent)
		case text[0] == '\t' && strings.HasPrefix(space, indent):
			inText, inSpace = 1, tabWidth
		}
		text, space = text[inText:], space[inSpace:]
	}
	return text
}

// tabWidth is how many spaces stand for each tab of original in its copy.
func tabWidth(original, copied string) int {
	const usual, widest = 4, 8
	tabs := strings.Count(original, "\t") - strings.Count(copied, "\t")
	spaces := strings.Count(copied, " ") - strings.Count(original, " ")
	if tabs == 0 || spaces%tabs != 0 || spaces/tabs < 1 || spaces/tabs > widest {
		return usual
	}
	return spaces / tabs
}

func commonPrefix(a, b string) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	for n > 0 && n < len(a) && !utf8.RuneStart(a[n]) {
		n--
	}
	return n
}

func commonSuffix(a, b string) (n int) {
	for n < len(a) && n < len(b) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}
