package splice

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	quoteRunes = 40
	// A run that is longer than this is not quoted: no model repeats it exactly.
	longestQuote = 4 << 10
	// periodEvidence is how many more bytes must follow the pattern for an overlap to be taken as honest repetition.
	periodEvidence = 8
)

const (
	dropped      = "Sorry, my connection dropped while you were answering. "
	askForRepeat = "Please begin your reply by repeating"
)

// prompt is in a user's own voice, because models distrust notices that sound like an operator's.
// The request follows the quote: a small model that finds the quote last repeats it and stops.
func prompt(quote string) string {
	const tools = "including any tool calls you were going to make. No need to mention the interruption."
	if quote == "" {
		return dropped + "Please carry straight on from the exact character where you stopped, without repeating anything, " + tools
	}
	return dropped + "This is the last bit that reached me:\n\n" + quote +
		"\n\n" + askForRepeat + " that bit exactly, with nothing before it, and carry straight on from there, " + tools
}

// parrots reports whether text begins with the words of the prompt, which small models copy along with the quote.
func parrots(text string) (copied, sure bool) {
	text = strings.TrimLeft(text, decoration)
	for _, words := range []string{dropped, askForRepeat} {
		if strings.HasPrefix(text, words) {
			return true, true
		}
		if strings.HasPrefix(words, text) {
			return false, false
		}
	}
	return false, true
}

// quoteStart is where the end that the model is asked to repeat begins. That end
// has letters that are found nowhere else, and is no mere repetition, so that its repeat
// is never mistaken for new text. It is len(s.delivered) if there is no such end.
func (s *seam) quoteStart(leastRunes int) int {
	text := s.delivered
	for runes := leastRunes; ; runes += runes / 4 {
		start := wordStart(text, runes)
		quote := strings.TrimRightFunc(text[start:], unicode.IsSpace)
		switch {
		case len(text)-start > longestQuote:
			return len(text)
		case start == 0 && (len(text) < quoteRunes/2 || !periodic(text)):
			return len(text) - len(strings.TrimLeftFunc(text, unicode.IsSpace))
		case start == 0:
			return len(text)
		case len(lettersOf(quote)) >= anchor && s.unique(lettersOf(quote)) && !s.couldRecur(start):
			return start
		}
	}
}

// couldRecur reports whether honest text might be about to say the quote again, with or without the space before it.
func (s *seam) couldRecur(start int) bool {
	spaced := len(strings.TrimRightFunc(s.delivered[:start], unicode.IsSpace))
	return repetitive(s.delivered, start, "") || repetitive(s.solid, spaced, "")
}

// wordStart steps back over some characters, and on to a letter: the start of a word if one is near.
func wordStart(text string, runes int) int {
	const longestWord = 12
	start := len(text)
	for steps := 0; start > 0; steps++ {
		previous, size := utf8.DecodeLastRuneInString(text[:start])
		first, _ := utf8.DecodeRuneInString(text[start:])
		if steps >= runes && isLetter(first) && (unicode.IsSpace(previous) || steps >= runes+longestWord) {
			break
		}
		start -= size
	}
	return start
}

// repetitive reports whether text[start:], said once more and followed by
// after, is better explained by text that repeats itself than by a model that does.
func repetitive(text string, start int, after string) bool {
	overlap := text[start:]
	behind := commonSuffix(text[:start], overlap)
	return periodic(overlap) || behind+commonPrefix(after, overlap) >= min(periodEvidence, len(overlap))
}

// periodic reports whether text is a shorter text said at least twice.
func periodic(text string) bool {
	// border[i] is the length of the longest start of text[:i] that is also its end.
	border := make([]int32, len(text)+1)
	for i, length := 1, int32(0); i < len(text); i++ {
		for length > 0 && text[i] != text[length] {
			length = border[length]
		}
		if text[i] == text[length] {
			length++
		}
		border[i+1] = length
	}
	return 2*int(border[len(text)]) >= len(text)
}
