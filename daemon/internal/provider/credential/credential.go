// Package credential is what a call presents to a provider. The engine knows
// only its methods, so a new kind of account changes nothing there.
package credential

import (
	"net/http"
	"strings"

	"github.com/belay-llm/belay/daemon/internal/redact"
	"github.com/belay-llm/belay/keystore"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

// Credential is one request's means to call one provider. The zero value presents nothing.
type Credential struct {
	Key    keystore.Secret
	Source rpc.KeySource
	// Variable is the one that held Key, if Source is the environment.
	Variable string
	// KeyHeader carries the key, or is "" for the protocol's own header.
	KeyHeader string
	// Headers are the provider's own, with their variables expanded.
	Headers http.Header
	// Secrets are those in Headers and in the base URL.
	Secrets []keystore.Secret
}

// Sign gives a call the protocol's headers, the key and the provider's own headers, in that order.
func (c Credential) Sign(call *http.Request, format llm.Outbound) {
	key := c.Key.Reveal()
	switch {
	case c.KeyHeader == "" || key == "":
		format.Headers(call.Header, key)
	case strings.EqualFold(c.KeyHeader, "Authorization"):
		format.Headers(call.Header, "")
		call.Header.Set(c.KeyHeader, "Bearer "+key)
	default:
		format.Headers(call.Header, "")
		call.Header.Set(c.KeyHeader, key)
	}
	for name, values := range c.Headers {
		call.Header[http.CanonicalHeaderKey(name)] = values
	}
	call.Host = call.Header.Get("Host")
}

// Account names whose health and limits a call counts toward. It holds no
// secret, is the same on every machine, and is empty if no key is sent.
func (c Credential) Account() string { return c.Key.Fingerprint() }

// Hint lets the user recognise the credential.
func (c Credential) Hint() string { return c.Key.Hint() }

// Redact replaces each of the credential's secrets in text with its hint.
func (c Credential) Redact(text string) string {
	return redact.Secrets(text, append([]keystore.Secret{c.Key}, c.Secrets...))
}
