// Package credential is what a call presents to a provider: a key, a command's
// output, or the caller's own login. The engine knows only its methods.
package credential

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/belay-llm/belay/daemon/internal/redact"
	"github.com/belay-llm/belay/keystore"
	"github.com/belay-llm/belay/policy/classify"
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
	// Command gives the key, once Complete has been called.
	Command *Command
	// AWS is set where calls are signed with SigV4.
	AWS *AWSScope

	// grant is what Command gave.
	grant *Grant
	// account is set where the key changes, but whose it is does not.
	account string
}

// Caller is what a credential needs to know of the request that it is for.
type Caller struct {
	Protocol llm.Protocol
	Header   http.Header
	Env      func(string) string
}

// Complete takes the caller's login, or waits for the key's command. It gives
// up on a slow command with ErrSlow as soon as hurry, which may be nil, says so.
func (c *Credential) Complete(ctx context.Context, caller Caller, hurry func() bool) error {
	switch {
	case c.Source == rpc.KeyLogin:
		return c.takeLogin(caller)
	case c.Command != nil:
		return c.takeGrant(ctx, hurry)
	}
	return nil
}

func (c *Credential) takeGrant(ctx context.Context, hurry func() bool) error {
	grant, err := c.Command.get(ctx, hurry)
	if err == nil {
		c.grant, c.Key, c.account = grant, grant.Key, grant.account
		if c.KeyHeader == "api-key" && grant.Temporary {
			c.KeyHeader = "Authorization" // Azure takes an Entra token only as a bearer.
		}
		c.Secrets = slices.Concat(c.Secrets, []keystore.Secret{grant.Key, grant.awsSecret, grant.awsSession})
	}
	return err
}

// Sign gives a call the protocol's headers, the key and the provider's own headers, in that order.
func (c Credential) Sign(call *http.Request, body []byte, format llm.Outbound) {
	key, signsForAWS := c.Key.Reveal(), c.AWS != nil && c.grant != nil
	switch {
	case signsForAWS:
		format.Headers(call.Header, "")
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
	if signsForAWS {
		c.AWS.sign(call, body, c.grant, time.Now())
	}
}

// Accepted says that a provider took the credential.
func (c Credential) Accepted() {
	if c.grant != nil {
		c.grant.worked.Store(true)
	}
}

// Refused is shown a response, which can still be read afterwards. If that refuses a command's key, it
// runs the command again, and reports whether there is now another key. The error is as Complete's.
func (c *Credential) Refused(
	ctx context.Context,
	response *http.Response,
	hurry func() bool,
) (renewed bool, err error) {
	used := c.grant
	if used == nil || !refuses(response, used) {
		return false, nil
	}
	c.Command.discard(used)
	err = c.takeGrant(ctx, hurry)
	if err != nil {
		c.Command.abandonAccount()
	}
	return c.Key.Reveal() != used.Key.Reveal(), err
}

// refuses reports a response that another key might mend. Gemini says so with a 400, and AWS with a 403.
func refuses(response *http.Response, used *Grant) bool {
	const enough = 16 << 10
	status := response.StatusCode
	if status != http.StatusBadRequest && status != http.StatusForbidden {
		return status == http.StatusUnauthorized
	}
	start, _ := io.ReadAll(io.LimitReader(response.Body, enough))
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), response.Body), response.Body}
	failure := classify.Response(classify.Reply{Status: status, Header: response.Header, Body: string(start)})
	return failure.Class == llm.ClassAuth || status == http.StatusForbidden && !used.awsSession.Empty()
}

// Account names whose health and limits a call counts toward. It holds no secret, and is empty if no key is sent.
func (c Credential) Account() string {
	if c.account != "" {
		return c.account
	}
	return c.Key.Fingerprint()
}

// Hint lets the user recognise the credential. Nothing of a login is shown.
func (c Credential) Hint() string {
	if c.Source == rpc.KeyLogin {
		return ""
	}
	return c.Key.Hint()
}

// Redact replaces each of the credential's secrets in text with its hint.
func (c Credential) Redact(text string) string {
	return redact.Secrets(text, append([]keystore.Secret{c.Key}, c.Secrets...))
}

func fingerprint(parts ...string) string {
	return keystore.Verbatim(strings.Join(parts, "\x00")).Fingerprint()
}
