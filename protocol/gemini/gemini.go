// Package gemini speaks Google's native generateContent protocol to providers.
package gemini

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/belay-llm/belay/protocol/llm"
)

// Format is the protocol's outbound half. No agent calls Belay in it.
type Format struct{}

// Path implements llm.Outbound.
func (Format) Path(model string, stream bool) string {
	collection, name := "/models/", strings.TrimPrefix(model, "models/")
	if tuned, ok := strings.CutPrefix(model, "tunedModels/"); ok {
		collection, name = "/tunedModels/", tuned
	}
	if stream {
		return collection + url.PathEscape(name) + ":streamGenerateContent?alt=sse"
	}
	return collection + url.PathEscape(name) + ":generateContent"
}

// Headers implements llm.Outbound.
func (Format) Headers(header http.Header, key string) {
	if key != "" {
		header.Set("X-Goog-Api-Key", key)
	}
}

// Relay implements llm.Outbound. It always fails, since no call arrives in this protocol.
func (Format) Relay(*llm.Call, llm.Plan) (llm.Outgoing, error) {
	return llm.Outgoing{}, &llm.UnsupportedError{Reason: "a request must be translated for Gemini"}
}
