package config

import (
	"regexp"
	"strconv"
	"sync"

	"github.com/belay-llm/belay/daemon/internal/display/safe"
	"github.com/belay-llm/belay/daemon/internal/redact"
)

// withheld stands on disk for a secret that was written out in the editor's settings.
const withheld = "${editor}"

func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	envReference = lazy(`\$\{env:([A-Za-z_][A-Za-z0-9_]*)\}`)
	authScheme   = lazy(`(?i)^(bearer|basic|token|key|api-?key)\s+`)
)

// quote shows a user's value in a message.
func quote(text string) string { return strconv.Quote(safe.Truncate(redact.Tokens(text), 120)) }

// literalSecret reports whether a header's value holds a secret itself, not only ${env:NAME}.
func literalSecret(name, value string) bool {
	literal := envReference().ReplaceAllString(value, " ")
	rest := authScheme().ReplaceAllString(literal, "")
	return fold(rest) != "" && (redact.NamesSecret(name) || rest != literal) || redact.Tokens(rest) != rest
}

// isBaseURL rules a password out, so that an @ in the path or the query is not taken for the end of one.
func isBaseURL(text string) bool {
	_, err := parseAddress(text)
	return err == nil
}

// conceal returns the text of the setting at path as it may be shown, or else as it may be stored.
func conceal(path []string, text string, shown bool) string {
	secret, hidePassword := withheld, redact.WithoutPassword
	if shown {
		secret, hidePassword = redact.Masked, redact.URL
	}
	hide := func(string) string { return secret }
	switch name := path[len(path)-1]; {
	case len(path) == 4 && path[2] == "headers" && literalSecret(name, text):
		return secret
	case name == "baseUrl" && isBaseURL(text):
		return redact.Query(text, hide)
	case name == "baseUrl" || name == "proxy" || name == "redisUrl":
		return redact.Query(hidePassword(text), hide)
	}
	return text
}

// maskArguments shows a command without what looks like a key.
func maskArguments(args []string) (masked []string) {
	for _, arg := range args {
		masked = append(masked, redact.Tokens(arg))
	}
	return masked
}
