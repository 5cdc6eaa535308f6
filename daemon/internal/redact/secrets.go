package redact

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/belay-llm/belay/keystore"
)

// Masked stands for a secret in a setting that is shown.
const Masked = "***"

const keyPrefixes = `sk-|gsk_|csk-|xai-|AIza|ABSK`

var (
	keyLike    = lazy(`^(` + keyPrefixes + `)|^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	longWord   = lazy(`[A-Za-z0-9_+=-]{12,}`)
	secretName = lazy(`(?i)^(code|sig)$|auth|key|token|secret|cookie|pass|signature|credential|session|jwt`)
)

// lazy spares the program's start the cost of compiling a pattern.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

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

// LooksSecret guesses whether one word is a key: it has a vendor's prefix, or a
// longer run of letters and digits than names have.
func LooksSecret(text string) bool {
	runs := strings.FieldsFunc(text, func(r rune) bool { return r == '-' || r == '_' })
	isLong := func(run string) bool { return len(run) >= 28 || len(run) >= 16 && hasDigit(run) }
	return keyLike().MatchString(text) || slices.ContainsFunc(runs, isLong)
}

// Tokens masks the words of a user's text that look like keys.
func Tokens(text string) string {
	return longWord().ReplaceAllStringFunc(text, func(found string) string {
		if LooksSecret(found) {
			return Masked
		}
		return found
	})
}

// NamesSecret reports whether a header or query parameter is named like a credential.
func NamesSecret(name string) bool { return secretName().MatchString(name) }
