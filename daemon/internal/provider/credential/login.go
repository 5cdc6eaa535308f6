package credential

import (
	"encoding/base64"
	"errors"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/belay-llm/belay/daemon/internal/platform/localtoken"
	"github.com/belay-llm/belay/keystore"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

// ErrNoLogin is the error of a plan for a request that is not its own agent's.
var ErrNoLogin = errors.New("a ChatGPT plan serves only a Codex that is signed in to it, " +
	"as with `codex login` and then `belay run -- codex`")

const accountHeader = "Chatgpt-Account-Id"

// takeLogin takes the ChatGPT login that came with this very request. It is kept nowhere else.
func (c *Credential) takeLogin(caller Caller) error {
	header := caller.Header
	scheme, login, _ := strings.Cut(header.Get("Authorization"), " ")
	login = strings.TrimSpace(login)
	// Unless Belay's token came in a header of its own, it is the bearer.
	token := header.Get("X-Belay-Token")
	isLogin := strings.EqualFold(scheme, "Bearer") && login != "" && token != "" && login != token &&
		!localtoken.Is(login, caller.Env) && !strings.HasPrefix(login, "sk-")
	if !isLogin || caller.Protocol != llm.Responses || header.Get(accountHeader) == "" {
		return ErrNoLogin
	}
	c.Key, c.KeyHeader = keystore.Verbatim(login), ""
	// The members of a workspace share its id, but not their limits.
	c.account = fingerprint(header.Get(accountHeader), claim(login, `https://api\.openai\.com/auth.chatgpt_user_id`).Str)
	forwarded := withPrefix(header, accountHeader, "X-Codex-", "X-Openai-")
	maps.Copy(forwarded, c.Headers)
	c.Headers = forwarded
	return nil
}

// IsPlan reports whether the credential is the caller's own login, which only the caller can renew.
func (c Credential) IsPlan() bool { return c.Source == rpc.KeyLogin }

// Meter picks from a plan's response the headers that its agent reads: its usage, and the state of its turn.
func Meter(response http.Header) http.Header { return withPrefix(response, "X-Codex-") }

func withPrefix(header http.Header, prefixes ...string) http.Header {
	picked := http.Header{}
	for name, values := range header {
		for _, prefix := range prefixes {
			if strings.HasPrefix(name, prefix) {
				picked[name] = values
			}
		}
	}
	return picked
}

// claim reads from a JSON Web Token, without verifying it. Any other key has no claims.
func claim(token, path string) gjson.Result {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return gjson.Result{}
	}
	claims, _ := base64.RawURLEncoding.DecodeString(parts[1])
	return gjson.GetBytes(claims, path)
}

// NewGrant is a command's key. If that is a token which states its expiry, as Entra's do, it is renewed in time.
func NewGrant(key keystore.Secret) *Grant {
	grant := &Grant{Key: key}
	if expiry := claim(key.Reveal(), "exp").Int(); expiry > 0 {
		grant.Expires, grant.Temporary = time.Unix(expiry, 0), true
	}
	return grant
}
