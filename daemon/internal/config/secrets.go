package config

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/belay-llm/belay/daemon/internal/display/safe"
)

const (
	masked = "***"
	// withheld stands on disk for a secret that was written out in the editor's settings.
	withheld = "${editor}"
)

func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	word         = lazy(`[A-Za-z0-9_+=-]{12,}`)
	envReference = lazy(`\$\{env:([A-Za-z_][A-Za-z0-9_]*)\}`)
	authScheme   = lazy(`(?i)^(bearer|basic|token|key|api-?key)\s+`)
	uuid         = lazy(`(?i)^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
)

// looksSecret guesses whether one word is a key: it has a vendor's prefix, or a
// longer run of letters and digits than names have.
func looksSecret(text string) bool {
	for _, prefix := range []string{"sk-", "gsk_", "csk-", "xai-", "AIza", "ABSK"} {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return uuid().MatchString(text) ||
		slices.ContainsFunc(
			strings.FieldsFunc(text, func(r rune) bool { return r == '-' || r == '_' }),
			func(run string) bool {
				return len(run) >= 28 || len(run) >= 16 && strings.ContainsAny(run, "0123456789")
			},
		)
}

// maskTokens hides the words of a user's text that look like keys.
func maskTokens(text string) string {
	return word().ReplaceAllStringFunc(text, func(w string) string {
		if looksSecret(w) {
			return masked
		}
		return w
	})
}

// quote shows a user's value in a message.
func quote(text string) string { return strconv.Quote(safe.Truncate(maskTokens(text), 120)) }

// secretName reports whether a header or query parameter is named like a credential.
func secretName(name string) bool {
	name = fold(name)
	return name == "code" || name == "sig" || slices.ContainsFunc(
		[]string{"auth", "key", "token", "secret", "cookie", "pass", "signature", "credential", "session", "jwt"},
		func(part string) bool { return strings.Contains(name, part) })
}

// literalSecret reports whether a header's value holds a secret itself, not only ${env:NAME}.
func literalSecret(name, value string) bool {
	literal := envReference().ReplaceAllString(value, " ")
	rest := authScheme().ReplaceAllString(literal, "")
	return fold(rest) != "" && (secretName(name) || rest != literal) || maskTokens(rest) != rest
}

// withoutPassword removes a URL's password, or replaces it. It works on the
// text, because a password with an unescaped / or @ makes parsers disagree.
func withoutPassword(address, replacement string) string {
	start := 0
	if i := strings.Index(address, "://"); i >= 0 {
		start = i + len("://")
	}
	at := strings.LastIndex(address, "@")
	if at < start {
		return address
	}
	user, _, ok := strings.Cut(address[start:at], ":")
	switch {
	case !ok && !looksSecret(user):
		return address
	case !ok:
		user = ""
	}
	if replacement != "" {
		user += ":" + replacement
	}
	if user == "" {
		at++
	}
	return address[:start] + user + address[at:]
}

// replaceQuerySecrets rewrites the values of a URL's credential parameters.
func replaceQuerySecrets(address string, replace func(value string) string) string {
	base, query, ok := strings.Cut(address, "?")
	if !ok {
		return address
	}
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		if name, value, _ := strings.Cut(pair, "="); value != "" && secretName(name) {
			pairs[i] = name + "=" + replace(value)
		}
	}
	return base + "?" + strings.Join(pairs, "&")
}

// MaskURL hides the password and the credential parameters of a URL, for display.
func MaskURL(address string) string { return hideQuery(withoutPassword(address, masked), masked) }

func hideQuery(address, replacement string) string {
	return replaceQuerySecrets(address, func(string) string { return replacement })
}

// isBaseURL rules a password out, so that an @ in the path or the query is not taken for the end of one.
func isBaseURL(text string) bool {
	_, err := parseAddress(text)
	return err == nil
}

// conceal returns the text of the setting at path as it may be shown, or else as it may be stored.
func conceal(path []string, text string, shown bool) string {
	secret, password := withheld, ""
	if shown {
		secret, password = masked, masked
	}
	switch name := path[len(path)-1]; {
	case len(path) == 4 && path[2] == "headers":
		if literalSecret(name, text) {
			return secret
		}
	case name == "baseUrl" && isBaseURL(text):
		return hideQuery(text, secret)
	case name == "baseUrl" || name == "proxy" || name == "redisUrl":
		return hideQuery(withoutPassword(text, password), secret)
	}
	return text
}
