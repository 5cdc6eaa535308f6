package config

import (
	"errors"
	"strings"

	"github.com/belay-llm/belay/daemon/internal/localtoken"
	"github.com/belay-llm/belay/keystore"
)

// MaxKeySize is far above any real key.
const MaxKeySize = 16 << 10

var assignment = lazy(`^(export |set |\$env:)?[A-Z][A-Z0-9]*_[A-Z0-9_]+ ?=.`)

// ReadKey takes what a user pasted or piped as the key for name, and refuses
// what cannot be one. Its errors do not quote it.
func ReadKey(name string, pasted []byte, env func(string) string) (keystore.Secret, error) {
	text := strings.Trim(string(toUTF8(pasted)), "\n")
	key := keystore.Clean(text)
	if name == Redis {
		key = keystore.Verbatim(text)
	}
	var mistake string
	switch value := key.Reveal(); {
	case len(pasted) > MaxKeySize:
		mistake = "that is too long to be a key"
	case value == "":
		mistake = "no key was given"
	case strings.Contains(strings.TrimSpace(text), "\n"):
		mistake = "the key has several lines; give it alone, on one"
	case name == Redis:
	case localtoken.Is(value, env):
		mistake = "that is Belay's own token, which agents send to Belay; give the provider's key"
	case assignment().MatchString(value):
		mistake = "that sets a variable; give only the key, after the ="
	case strings.ContainsAny(value, "…•") || strings.Contains(value, "...") || strings.Contains(value, "***"):
		mistake = "that key is shortened or masked; copy it whole, or make a new one"
	case strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' }):
		mistake = "the key has a space or a character that no key has; copy it again"
	}
	if mistake != "" {
		return keystore.Secret{}, errors.New(mistake)
	}
	return key, nil
}
