package doctor

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/belay-llm/belay/daemon/internal/diagnose/probe"
	"github.com/belay-llm/belay/protocol/llm"
)

var versionPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/v\d+((alpha|beta)\d*)?$`) })

// guesses each differ from the settings in one thing, likeliest first.
func (e *exam) guesses() []probe.Endpoint {
	var places, protocols []probe.Endpoint
	for _, base := range nearby(e.endpoint.BaseURL, e.endpoint.Protocol) {
		guess := e.endpoint
		guess.BaseURL = base
		places = append(places, guess)
	}
	for _, protocol := range []llm.Protocol{llm.Chat, llm.Anthropic, llm.Responses, llm.Gemini} {
		if protocol != e.endpoint.Protocol {
			guess := e.endpoint
			guess.Protocol, guess.BaseURL = protocol, asSettingsRead(guess.BaseURL, protocol)
			protocols = append(protocols, guess)
		}
	}
	if e.listing.Failure == nil || e.minimal.Status == http.StatusUnauthorized {
		return slices.Concat(protocols, places)
	}
	return slices.Concat(places, protocols)
}

// asSettingsRead is what becomes of a base URL once its provider's protocol is
// changed: for Messages and Gemini, settings add a missing version.
func asSettingsRead(base string, protocol llm.Protocol) string {
	if hasVersion(base) || protocol != llm.Anthropic && protocol != llm.Gemini {
		return base
	}
	return shown(base) + usualVersion(protocol) + strings.TrimPrefix(base, shown(base))
}

func usualVersion(protocol llm.Protocol) string {
	if protocol == llm.Gemini {
		return "/v1beta"
	}
	return "/v1"
}

func hasVersion(base string) bool { return versionPattern().MatchString(shown(base)) }

// nearby lists the base URLs that are often meant where base is written.
func nearby(base string, protocol llm.Protocol) []string {
	address, err := url.Parse(base)
	if err != nil {
		return nil
	}
	usual := usualVersion(protocol)
	likeliest := address.Path + usual
	if hasVersion(base) {
		likeliest = versionPattern().ReplaceAllString(address.Path, "")
	}
	var bases []string
	for _, path := range []string{likeliest, usual, "/api" + usual, "/openai" + usual} {
		guess := *address
		guess.Path, guess.RawPath = path, ""
		if path != address.Path && !slices.Contains(bases, guess.String()) {
			bases = append(bases, guess.String())
		}
	}
	return bases
}

func difference(wrong, right string) string {
	wrong, right = shown(wrong), shown(right)
	if missing, ok := strings.CutPrefix(right, wrong); ok && strings.HasPrefix(missing, "/") {
		return "the base URL is missing " + missing
	}
	extra, ok := strings.CutPrefix(wrong, right)
	switch {
	case ok && strings.HasSuffix(right, extra):
		return "the base URL has a doubled " + extra
	case ok && strings.HasPrefix(extra, "/"):
		return "the base URL should not end in " + extra
	}
	return "the API is at " + right
}

// toPaste is a base URL as settings need it. They may add a version to one
// that has none, but take a whole endpoint at its word.
func (e *exam) toPaste(guess probe.Endpoint) string {
	base := shown(guess.BaseURL)
	if !hasVersion(base) {
		base += e.apiPath(guess.Protocol)
	}
	if strings.Contains(guess.BaseURL, "?") {
		base += " (followed by its present query)"
	}
	return base
}
