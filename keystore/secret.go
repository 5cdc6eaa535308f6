// Package keystore keeps providers' keys: in the OS keychain, or in memory
// where there is none. A key is bound to the origin that it was stored for.
package keystore

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"
	"unicode"
)

const concealed = "[secret]"

// Secret is a key that shows as "[secret]" wherever it is printed or
// marshalled. The zero value is empty.
type Secret struct {
	// A pointer, because fmt skips the methods of a Secret in an unexported field.
	value   *string
	cleaned bool
}

// Clean takes a key as it was pasted. It drops invisible characters, and the
// spaces, quotes and "Bearer" around it.
func Clean(pasted string) Secret {
	key := strings.TrimFunc(strings.Map(dropInvisible, pasted), isWrapping)
	if scheme, rest, ok := strings.Cut(key, " "); ok && strings.EqualFold(scheme, "bearer") {
		key = strings.TrimFunc(rest, isWrapping)
	}
	return Secret{value: &key, cleaned: key != pasted}
}

// Verbatim takes a password, in which every character counts.
func Verbatim(password string) Secret { return Secret{value: &password} }

func dropInvisible(r rune) rune {
	if r > '~' && unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) ||
		unicode.IsControl(r) {
		return -1
	}
	return r
}

func isWrapping(r rune) bool {
	return unicode.IsSpace(r) || r == '`' || unicode.Is(unicode.Quotation_Mark, r)
}

// Reveal returns the key itself, for the header that carries it.
func (s Secret) Reveal() string {
	if s.value == nil {
		return ""
	}
	return *s.value
}

// Empty reports whether there is no key.
func (s Secret) Empty() bool { return s.Reveal() == "" }

// Cleaned reports whether Clean had to drop anything.
func (s Secret) Cleaned() bool { return s.cleaned }

// Hint returns the first and last four characters, or none of a key so short
// that they would give it away.
func (s Secret) Hint() string {
	key := []rune(s.Reveal())
	switch {
	case len(key) == 0:
		return ""
	case len(key) < 12:
		return "…"
	}
	return string(key[:4]) + "…" + string(key[len(key)-4:])
}

// Fingerprint tells keys apart, and cannot be turned back into one. It is
// the same on every machine, and empty for no key.
func (s Secret) Fingerprint() string {
	if s.Empty() {
		return ""
	}
	sum := sha256.Sum256([]byte("belay key v1\x00" + s.Reveal()))
	return hex.EncodeToString(sum[:12])
}

// Format conceals the key from every verb of fmt.
func (Secret) Format(state fmt.State, _ rune) { _, _ = io.WriteString(state, concealed) }

// MarshalText conceals the key from encoders and loggers.
func (Secret) MarshalText() ([]byte, error) { return []byte(concealed), nil }
