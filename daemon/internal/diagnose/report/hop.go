package report

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/belay-llm/belay/protocol/rpc"
)

type hop string

const (
	hopProvider hop = "the provider"
	hopGateway  hop = "a gateway"
	hopCDN      hop = "a CDN"
	hopProxy    hop = "a proxy"
	hopUnknown  hop = "something in front of the API"
)

// A sign is a mark that a kind of hop leaves: words in the body or, where a
// header is named, in that header. A header shows only that the response passed
// through; a body shows who wrote it.
type sign struct {
	hop    hop
	header string
	words  string
}

// signs are in order of weight.
var signs = []sign{
	{hopProxy, "", "squid|zscaler|fortiguard|fortigate|netskope|blue coat|tinyproxy|web gateway|proxy authentication"},
	{hopCDN, "", "cloudflare|cloudfront|akamai|edgesuite|fastly|front door"},
	{hopGateway, "", "nginx|openresty|application-gateway|no server is available|" +
		"no healthy upstream|upstream connect error|upstream request timeout"},
	{hopProxy, "x-squid-error", ""},
	{hopProxy, "proxy-authenticate", ""},
	{hopCDN, "cf-mitigated", ""},
	{hopProxy, "server", "squid|zscaler|tinyproxy|mitmproxy"},
	{hopGateway, "server", "nginx|openresty|envoy|awselb|kong|caddy|traefik|haproxy|apache|gateway"},
	{hopGateway, "x-litellm-version", ""},
	{hopGateway, "x-kong-response-latency", ""},
	{hopGateway, "x-envoy-upstream-service-time", ""},
	{hopCDN, "server", "cloudflare|cloudfront|akamai|fastly|varnish"},
	{hopCDN, "cf-ray", ""},
	{hopCDN, "x-amz-cf-id", ""},
	{hopCDN, "x-azure-ref", ""},
	{hopProxy, "proxy-status", ""},
	{hopProxy, "via", ""},
}

// relayWords are in the JSON errors that model gateways write around a provider's.
const relayWords = "litellm|provider returned error|new_api_error|one_api_error|portkey|bifrost"

// whoAnswered names the hop that seems to have written a response, and the clues.
// It names none if no response came.
func whoAnswered(evidence rpc.Evidence, requestID string) (hop, []string) {
	if evidence.HTTPStatus == 0 {
		return "", nil
	}
	seems, clues := byForm(evidence)
	if requestID != "" {
		clues = append(clues, "it has a request id")
	}
	fromAPI := seems != hopUnknown && evidence.HTTPStatus != http.StatusProxyAuthRequired
	for _, s := range signs {
		clue := s.find(evidence)
		if clue == "" || s.header == "" && fromAPI {
			continue // an API's message may speak of anything
		}
		clues = append(clues, clue)
		if seems == hopUnknown {
			seems = s.hop
		}
	}
	return seems, clues
}

func byForm(evidence rpc.Evidence) (hop, []string) {
	body := strings.TrimSpace(evidence.Body)
	lower, contentType := strings.ToLower(body), evidence.Headers["content-type"]
	switch {
	case evidence.HTTPStatus == http.StatusProxyAuthRequired:
		return hopProxy, []string{"only proxies send status 407"}
	case strings.HasPrefix(body, "<"):
		return hopUnknown, []string{"the body is a web page, not an API's error"}
	// A long body is kept only in part, and then does not parse.
	case strings.HasPrefix(body, "{") || strings.HasPrefix(body, "[") && json.Valid([]byte(body)):
		if word := firstIn(lower, relayWords); word != "" {
			return hopGateway, []string{"the body is JSON that says " + code(word) + ", so it may pass on the provider's error"}
		}
		return hopProvider, []string{"the body is JSON, as an API's errors are"}
	case evidence.HTTPStatus == http.StatusOK && !strings.Contains(contentType, "html"):
		return hopProvider, []string{"the call was accepted with status 200, though any hop can cut or stall what follows"}
	case body == "":
		return hopUnknown, []string{"the body is empty"}
	}
	return hopUnknown, []string{"the body is plain text, not an API's error"}
}

func (s sign) find(evidence rpc.Evidence) (clue string) {
	if s.header == "" {
		if word := firstIn(strings.ToLower(evidence.Body), s.words); word != "" {
			return fmt.Sprintf("the body says %s, as %s's does", code(word), s.hop)
		}
		return ""
	}
	value, present := evidence.Headers[s.header]
	if !present || s.words != "" && firstIn(strings.ToLower(value), s.words) == "" {
		return ""
	}
	return fmt.Sprintf("the header %s shows %s on the way", code(s.header), s.hop)
}

// firstIn returns the first of words, which are separated by |, that text has.
func firstIn(text, words string) string {
	for word := range strings.SplitSeq(words, "|") {
		if strings.Contains(text, word) {
			return word
		}
	}
	return ""
}
