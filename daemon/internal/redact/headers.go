// Package redact takes out of a text what must not be stored or shown: secrets,
// echoes of a request, and what tells whose account it is.
package redact

import (
	"net/http"
	"slices"
	"strings"

	"github.com/belay-llm/belay/daemon/internal/display/safe"
)

var (
	tellingHeaders = strings.Fields(`content-type server via date location x-should-retry cf-ray cf-mitigated
		x-cache x-amz-cf-id x-amzn-errortype x-azure-ref x-envoy-upstream-service-time openai-processing-ms
		proxy-status proxy-authenticate x-squid-error x-litellm-version`)
	tellingParts = strings.Fields("retry-after ratelimit request-id requestid x-kong-")
	accountParts = strings.Fields(`organization account workspace tenant subscription project user cookie
		authorization api-key`)
)

// Headers picks those that tell of waits, limits and the hop that answered.
func Headers(header http.Header, hideSecrets func(string) string) map[string]string {
	const most, longest = 40, 200
	kept := map[string]string{}
	for name, values := range header {
		name = strings.ToLower(name)
		telling := slices.Contains(tellingHeaders, name) || containsAny(name, tellingParts)
		if telling && len(name) <= longest && len(kept) < most {
			value := strings.Join(values, ", ")
			if name == "location" {
				value, _, _ = strings.Cut(value, "?")
			}
			kept[name] = safe.Truncate(safe.Line(hideSecrets(value)), longest)
		}
	}
	return kept
}

// NamesAccount reports whether a header, in lower case, names an account or is a credential.
func NamesAccount(header string) bool {
	return containsAny(header, accountParts) && !strings.Contains(header, "ratelimit")
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
