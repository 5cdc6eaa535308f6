// Package wordingtest checks the patterns that rules are written in.
package wordingtest

import (
	"strings"
	"testing"

	"github.com/belay-llm/belay/policy/internal/wording"
)

// CheckPhrases fails on a phrase that could never match: one with a capital, a hyphen or a stray space in it.
func CheckPhrases(t testing.TB, patterns ...string) {
	t.Helper()
	operators := strings.NewReplacer(" ~ ", "|", " & ", "|", "$", "")
	for _, pattern := range patterns {
		for phrase := range strings.SplitSeq(operators.Replace(pattern), "|") {
			if phrase == "" || string(wording.Of(phrase)) != phrase {
				t.Errorf("%q in the pattern %q could never match", phrase, pattern)
			}
		}
	}
}
