package redact

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/belay-llm/belay/keystore"
)

// Secrets replaces known secrets with their hints, also where text has them escaped for JSON or a URL.
// It sorts secrets.
func Secrets(text string, secrets []keystore.Secret) string {
	longestFirst := func(a, b keystore.Secret) int { return cmp.Compare(len(b.Reveal()), len(a.Reveal())) }
	slices.SortStableFunc(secrets, longestFirst)
	for _, secret := range secrets {
		value := secret.Reveal()
		if isStandIn(value) {
			continue
		}
		hint := strings.NewReplacer(`"`, "", `\`, "").Replace(secret.Hint()) // text may be JSON.
		for _, form := range []string{value, strings.ReplaceAll(value, "/", `\/`), url.QueryEscape(value)} {
			text = strings.ReplaceAll(text, form, hint)
		}
	}
	return text
}

// isStandIn reports a value such as "ollama" or "x", whose redaction would maul ordinary words.
func isStandIn(value string) bool {
	isWord := !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) })
	return len(value) < 5 || len(value) < 8 && isWord
}
