// Package spelling finds what a mistyped name was meant to be.
package spelling

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hbollon/go-edlib"
	"golang.org/x/text/unicode/norm"
)

// longestName bounds the work, which grows with the product of two lengths.
const longestName = 200

// Nearest finds the choice that typed most likely means: the same in another case or punctuation,
// a few edits away, or with more or less around it, such as a vendor's prefix or a date.
func Nearest(typed string, choices []string) (best string, found bool) {
	whole, end := Fold(typed), Fold(lastPart(typed))
	if end == "" || len(typed) > longestName {
		return "", false
	}
	// Edits count double, so that leaving out a prefix only breaks a tie.
	tolerance := 2 * max(1, utf8.RuneCountInString(end)/3)
	least := tolerance + 2
	for _, choice := range choices {
		if len(choice) > longestName {
			continue
		}
		choiceEnd := Fold(lastPart(choice))
		score := min(2*edits(whole, Fold(choice)), 2*edits(end, choiceEnd)+1)
		switch {
		case min(len(end), len(choiceEnd)) < 4:
		case strings.HasPrefix(choiceEnd, end):
			score = min(score, 3)
		case strings.Contains(choiceEnd, end), strings.Contains(end, choiceEnd):
			score = min(score, tolerance+1)
		}
		if score < least || found && score == least && len(choice) < len(best) {
			best, least, found = choice, score, true
		}
	}
	return best, found
}

// Fold makes base_url, baseURL and base-url alike, and full-width letters like plain ones.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(name))
}

func lastPart(name string) string { return name[strings.LastIndexByte(name, '/')+1:] }

// edits counts a swap of neighbours as one.
func edits(a, b string) int { return edlib.OSADamerauLevenshteinDistance(a, b) }
