// Package gateway is the loopback HTTP door through which agents reach the engine.
package gateway

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/belay-llm/belay/daemon/internal/config"
	"github.com/belay-llm/belay/daemon/internal/display/safe"
	"github.com/belay-llm/belay/daemon/internal/engine"
	"github.com/belay-llm/belay/daemon/internal/server/access"
	"github.com/belay-llm/belay/protocol/llm"
)

// Gateway serves agents.
type Gateway struct {
	Engine   *engine.Engine
	Settings func() *config.Snapshot
	Tokens   *access.Tokens
	Metrics  http.Handler
}

// exchange is one request, with the protocol in which its errors are written.
type exchange struct {
	w        http.ResponseWriter
	r        *http.Request
	protocol llm.Protocol
	caller   *access.Caller
}

type endpoint struct {
	method   string
	protocol llm.Protocol
	serve    func(*Gateway, *exchange)
}

var endpoints = map[string]endpoint{
	"/chat/completions":      {http.MethodPost, llm.Chat, (*Gateway).complete},
	"/responses":             {http.MethodPost, llm.Responses, (*Gateway).complete},
	"/messages":              {http.MethodPost, llm.Anthropic, (*Gateway).complete},
	"/messages/count_tokens": {http.MethodPost, llm.Anthropic, (*Gateway).countTokens},
	"/models":                {http.MethodGet, "", (*Gateway).models},
	"/metrics":               {http.MethodGet, "", func(g *Gateway, x *exchange) { g.Metrics.ServeHTTP(x.w, x.r) }},
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Clients differ on whether a base URL includes /v1, so it may come twice or not at all.
	path := strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(r.URL.Path, "/v1"), "/v1"), "/")
	endpoint, found := endpoints[path]
	x := &exchange{w: w, r: r, protocol: endpoint.protocol}
	if x.protocol == "" {
		x.protocol = dialect(r.Header)
	}
	if stranger := stranger(r); stranger != "" {
		x.refuse(http.StatusForbidden, llm.ClassPermission, stranger)
		return
	}
	if path == "/healthz" {
		x.send(http.StatusOK, []byte(`{"status":"ok"}`))
		return
	}
	switch x.caller = g.caller(r.Header); {
	case x.caller == nil:
		x.refuse(
			http.StatusUnauthorized,
			llm.ClassAuth,
			"Belay needs its local token as the API key, not a provider's key. `belay token` prints it.",
		)
	case !found:
		x.refuse(http.StatusNotFound, llm.ClassNotFound, fmt.Sprintf(
			"Belay has no %s. It serves /v1/chat/completions, /v1/responses, /v1/messages and /v1/models.",
			safe.Truncate(r.URL.EscapedPath(), 100),
		))
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		x.refuse(
			http.StatusUpgradeRequired,
			llm.ClassInvalidRequest,
			"Belay does not speak WebSocket. Send the request as a POST.",
		)
	case r.Method != endpoint.method:
		w.Header().Set("Allow", endpoint.method)
		x.refuse(http.StatusMethodNotAllowed, llm.ClassInvalidRequest, "This endpoint takes only "+endpoint.method+".")
	default:
		endpoint.serve(g, x)
	}
}

// dialect is the protocol of a caller whose path does not tell.
func dialect(header http.Header) llm.Protocol {
	if header.Get("Anthropic-Version") != "" || (header.Get("X-Api-Key") != "" && header.Get("Authorization") == "") {
		return llm.Anthropic
	}
	return llm.Chat
}
