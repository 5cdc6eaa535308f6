package splice

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// decoration is what models put before a repeat without a word.
const decoration = " \t\r\n\"'“‘`>.…"

var (
	prefaces = []string{
		"sure", "ok", "of course", "certainly", "no problem", "no worries", "continuing", "picking up",
		"sorry", "i'm sorry", "i apologize", "apologies",
	}
	// headings open honest sentences too, so they are prefaces only where no sentence could begin.
	headings     = []string{"here's", "here is"}
	closingMarks = map[rune]string{'"': `"`, '“': "”"}
)

// looseRepeat finds a repeat that is not to the letter: the quote after a
// preface, a fresh start in other words, or a quote that the model left unfinished.
func (s *seam) looseRepeat(text string, final bool) (length int, sure bool) {
	quote := s.solid[min(s.quoteAt, len(s.solid)):]
	bare := strings.TrimLeft(text, decoration)
	reach, otherwise := min(len(text)-len(bare), periodEvidence), 0
	headed := s.midSentence() && opensWith(text, headings)
	if headed || opensWith(bare, prefaces) {
		reach = longestPreface
	}
	switch at, sure := s.restart(text, reach); {
	case !sure && !final:
		return 0, false
	case at >= 0:
		reach, otherwise = at+2*len(s.solid), at+commonPrefix(text[at:], s.solid)
	}
	if len(quote) < shortestOverlap {
		return otherwise, true
	}
	within := text[:min(len(text), reach+len(quote))]
	if at := strings.Index(within, quote); at >= 0 {
		return s.afterQuote(text, at, at+len(quote))
	}
	if at := len(text) - len(bare); len(bare) >= len(quote) && strings.EqualFold(bare[:len(quote)], quote) {
		return s.afterQuote(text, at, at+len(quote)) // made to begin like a sentence
	}
	if final && len(text) >= shortestOverlap && strings.HasPrefix(quote, text) {
		return len(text), true
	}
	if headed && otherwise == 0 {
		otherwise = endOfPart(within, quote)
	}
	return otherwise, len(within) == reach+len(quote)
}

func (s *seam) midSentence() bool {
	last, _ := utf8.DecodeLastRuneInString(s.solid)
	return !strings.HasSuffix(s.delivered, "\n") && !strings.ContainsRune(".!?", last)
}

func opensWith(text string, phrases []string) bool {
	opening := strings.ReplaceAll(strings.ToLower(text[:min(len(text), 16)]), "’", "'")
	return slices.ContainsFunc(phrases, func(phrase string) bool {
		rest, found := strings.CutPrefix(opening, phrase)
		return found && strings.IndexAny(strings.TrimPrefix(rest, "ay"), ",.!: ") == 0
	})
}

// restart finds where text, within reach, begins the answer again. It gives -1 if it does not.
func (s *seam) restart(text string, reach int) (at int, sure bool) {
	opening := s.solid[:min(len(s.solid), restartEvidence)]
	// A short text is evidence enough only if it could be quoted, and so is no mere repetition.
	if quotable := s.quoteAt < len(s.solid); len(opening) < restartEvidence && (!quotable || len(opening) < quoteRunes/2) {
		return -1, true
	}
	for at := range min(reach+1, len(text)) {
		if len(text)-at < len(opening) && strings.HasPrefix(opening, text[at:]) {
			return -1, false
		}
		if strings.HasPrefix(text[at:], opening) && !strings.Contains(s.solid[1:], opening) {
			return at, true
		}
	}
	return -1, true
}

// afterQuote is where new text begins. A quotation mark that closes only the repeat is no part of it.
func (s *seam) afterQuote(text string, start, end int) (length int, sure bool) {
	opening, _ := utf8.DecodeLastRuneInString(text[:start])
	mark, quoted := closingMarks[opening]
	if !quoted || strings.TrimLeft(text[:start], decoration) != "" || strings.ContainsAny(text[start:end], `"“”`) {
		return end, true
	}
	at := end + commonPrefix(text[end:], s.delivered[len(s.solid):])
	if strings.HasPrefix(text[at:], mark) {
		return at + len(mark), true
	}
	return end, at < len(text)
}

// endOfPart finds where text ends a repeat of the quote's later words, or gives 0.
func endOfPart(text, quote string) int {
	for i, r := range quote {
		if rest := quote[i:]; unicode.IsSpace(r) && len(rest) > quoteRunes/2 {
			if at := strings.Index(text, rest); at >= 0 {
				return at + len(rest)
			}
		}
	}
	return 0
}
