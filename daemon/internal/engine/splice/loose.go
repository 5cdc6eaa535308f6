package splice

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/belay-llm/belay/daemon/internal/engine/markdown"
)

// These lengths are in bytes of letters.
const (
	// A repeat is looked for behind this much, or behind less where the continuation seems to read on.
	longestPreface, shortPreface = 480, 80
	// anchor is enough of a text to know it by.
	anchor = 20
	// shortestPart is enough of the quote's end, where the model has left out its start.
	shortestPart = 16
	// chance is how far a preface may end like the text before the quote, by accident.
	chance = 3
)

// decoration is what models put before a repeat without a word.
const decoration = " \t\r\n\"'“‘`>.…*"

// closingMarks end what a model has wrapped the quote in, by what opens it.
var closingMarks = [][2]string{
	{"```\n", "\n```\n"}, {"**", "**"}, {"*", "*"}, {"`", "`"}, {`"`, `"`}, {"“", "”"}, {"«", "»"}, {"「", "」"},
}

// looseRepeat finds a repeat that is not to the letter, whatever comes before it. It returns the new text.
func (s *seam) looseRepeat(text string, final bool) (string, verdict) {
	said, reach := lettersOf(text), longestPreface
	if readsOn(text) {
		reach = shortPreface
	}
	end, ofQuote := s.findQuote(text, said, reach)
	if ofQuote == repeated {
		return s.afterRepeat(text, end, final)
	}
	restartEnd, ofRestart := s.findRestart(text, said, reach, final)
	switch {
	case ofRestart == repeated:
		return s.afterRepeat(text, restartEnd, final)
	case ofRestart == undecided || !final && len(said) < reach+len(s.quoted) && len(text) < 4*reach+longestQuote:
		return "", undecided
	case final && len(said) >= shortestOverlap && strings.HasPrefix(s.quoted, said):
		return "", repeated // it stopped before the quote's end
	case ofQuote == doubtful || ofRestart == doubtful || s.mayAskAgain && s.interrupts(text) && s.newFence(text) == 0:
		return "", doubtful
	}
	return text[s.newFence(text):], fresh
}

// findQuote looks for the end of the delivered text, and gives the letters that are said up to there.
// The quote is unique so far, but honest text may be about to say it again, as lists and code do.
func (s *seam) findQuote(text, said string, reach int) (end int, v verdict) {
	if len(s.quoted) < shortestOverlap {
		return s.findBeginning(text)
	}
	said = said[:min(len(said), reach+len(s.quoted))]
	sought := s.quoted
	if last := s.quoted[max(0, len(s.quoted)-shortestPart):]; !strings.Contains(said, sought) && s.unique(last) {
		sought = last
	}
	at := strings.Index(said, sought)
	if at < 0 {
		return 0, fresh
	}
	end = at + len(sought)
	length := commonSuffix(s.letters, said[:end])
	beyond := length - len(s.quoted)
	whole := beyond >= 0
	asAsked := whole && (beyond < shortestOverlap || length == len(s.letters))
	if asAsked && length < len(s.letters) {
		length = len(s.quoted)
	}
	preface := text[:offsetOf(text, end-length)]
	earlier, gapBefore := splitEnd(s.solid[:offsetOf(s.solid, len(s.letters)-length)])
	if earlier == "" {
		preface = trimMarks(preface, gapBefore) // these open the answer itself
	}
	words, gap := splitEnd(preface)
	setApart := strings.Trim(gap, " ") != "" && !readsOn(preface)
	goesBack := words == "" && length > anchor && gapBefore != "" && !strings.ContainsAny(preface, "\t\n")
	// Parallel lines lead up to the same words by the same punctuation.
	parallel := words != "" && strings.HasSuffix(gap, gapBefore) && (strings.TrimSpace(gapBefore) != "" || beyond > chance)
	switch {
	case s.newFence(text) > 0 && (whole || setApart):
		return end, repeated
	case isCode(preface):
		return 0, fresh
	case strings.Trim(preface, decoration) == "" && (asAsked || goesBack && (whole || !readsOn(text))),
		asAsked && setApart && !parallel,
		setApart && s.interrupts(text),
		whole && !s.mayAskAgain && (setApart || asAsked && !strings.Contains(words, "\n")):
		return end, repeated
	case s.mayAskAgain && (asAsked || setApart || goesBack):
		return 0, doubtful
	}
	return 0, fresh
}

// findBeginning looks for an answer that had hardly begun. So few letters can be
// known again only at the very start, or where they open a line after a word to the user.
func (s *seam) findBeginning(text string) (end int, v verdict) {
	parts := strings.Fields(s.solid)
	if len(parts) > 1 && s.quoted != "" && s.quoted == s.letters && !periodic(s.solid) &&
		strings.HasPrefix(strings.Join(strings.Fields(text), " "), strings.Join(parts, " ")) {
		return len(s.quoted), repeated
	}
	preface, _, found := strings.Cut(text, "\n"+strings.TrimSpace(s.solid))
	words := strings.TrimSpace(preface)
	opening := sentence().FindStringSubmatch(preface + "\n")
	if !found || s.quoted == "" || s.quoted != s.letters || opening == nil || strings.Contains(words, "\n") {
		return 0, fresh
	}
	// After a space, the line may be the answer's own, as in a list.
	if s.space() != "" && opening[1] != "!" && !strings.HasSuffix(preface, ":\n") {
		return 0, fresh
	}
	return len(lettersOf(preface)) + len(s.quoted), repeated
}

func (s *seam) unique(letters string) bool {
	first := strings.Index(s.letters, letters)
	return !strings.Contains(s.letters[first+1:], letters)
}

// readsOn reports whether text begins as no reply does: in the middle of a sentence, or of code.
func readsOn(text string) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeft(text, " \t\r\n\"'"))
	return unicode.IsLower(first) || unicode.IsDigit(first) || strings.ContainsRune(",;:)]}{=|/+", first)
}

// isCode tells from a preface, which is said to the user, text that is part of a program.
func isCode(text string) bool {
	signs := []string{"{", "}", "=", "()", `("`, "\t", "\n  "}
	text = strings.TrimLeft(text, " \t\r\n")
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(text, sign) })
}

var sentence = sync.OnceValue(func() *regexp.Regexp {
	const word, gap = `[\pL'’]+`, `[ ,—]+`
	return regexp.MustCompile(`^\p{Lu}[\pL'’]*(?:(?:` + gap + word + `)*([.!:])(\s|$)|(?:` + gap + word + `){6})`)
})

// interrupts reports whether text opens a sentence of its own, where the delivered text is in the middle of one.
func (s *seam) interrupts(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(s.solid)
	opening := sentence().FindStringSubmatch(text[:min(len(text), longestPreface)])
	if opening == nil || !unicode.IsLower(last) && last != ',' {
		return false
	}
	// After a space, a capital may only be a name.
	addressesUser := opening[1] == "!" || opening[1]+opening[2] == ":\n"
	return s.space() == "" || s.space() == " " && addressesUser
}

// afterRepeat is what follows so many letters, and the model's copy of the marks and the space that came after them.
func (s *seam) afterRepeat(text string, letters int, final bool) (string, verdict) {
	next := offsetOf(text, letters)
	_, marks := splitEnd(s.solid)
	repeat, _ := splitEnd(text[:next])
	if !final && next == len(text) && len(text)-len(repeat) < 2*len(marks+s.space())+longestPreface {
		return "", undecided
	}
	rest := text[len(repeat):]
	if commonSuffix(s.letters, lettersOf(repeat)) == 0 {
		return rest, repeated // a fresh start that went its own way
	}
	start := offsetOf(text, max(0, letters-len(s.quoted)))
	quote, _ := splitEnd(s.solid[offsetOf(s.solid, len(s.letters)-len(s.quoted)):])
	rest = skipSpace(skipMarks(rest, marks), s.space(), tabWidth(quote, repeat[min(start, len(repeat)):]))

	opened := text[:start]
	before := s.solid[:offsetOf(s.solid, len(s.letters)-len(s.quoted))]
	for _, pair := range closingMarks {
		wrapped := strings.HasSuffix(opened, pair[0]) && !strings.HasSuffix(before, pair[0])
		// A mark that the answer has left open may be the answer's to close.
		ambiguous := strings.Count(s.solid[strings.LastIndex(s.solid, "\n")+1:], pair[0])%2 == 1 || s.fence() != ""
		if wrapped && !ambiguous {
			return strings.TrimPrefix(rest, pair[1]), repeated
		}
	}
	return rest, repeated
}

// leadsIn reports whether text is nothing, or whole lines that are said to the user.
func leadsIn(text string) bool {
	words := strings.TrimSpace(text)
	last, _ := utf8.DecodeLastRuneInString(words)
	return words == "" || !readsOn(words) && !isCode(words) && !isLetter(last) && strings.Contains(text[len(words):], "\n")
}

// fence is the mark of the block of code that the delivered text has left open, or "".
func (s *seam) fence() string { return markdown.After(s.delivered).Fence() }

// newFence is the length of text up to the end of a line that opens again the block of code that it is in, or 0.
func (s *seam) newFence(text string) int {
	fence := s.fence()
	preface, rest, found := strings.Cut(text, fence)
	if fence == "" || !found || s.quoted == "" && preface != "" || strings.HasSuffix(s.delivered, fence[:1]) {
		return 0
	}
	language, _, ended := strings.Cut(rest, "\n")
	opened, _, _ := strings.Cut(s.delivered[strings.LastIndex(s.delivered, fence)+len(fence):], "\n")
	lastLine := s.delivered[strings.LastIndex(s.delivered, "\n")+1:]
	sameLanguage := strings.TrimSpace(language) != "" && language == opened && leadsIn(preface)
	// With no language it is the block's end, unless it stands in the middle of a line.
	midLine := preface == "" && strings.TrimSpace(lastLine) != "" && !strings.ContainsFunc(language, isNoLetter)
	if !ended || !sameLanguage && !midLine {
		return 0
	}
	return len(preface+fence+language) + 1
}
