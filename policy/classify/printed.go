package classify

import (
	"github.com/belay-llm/belay/policy/internal/wording"
	"github.com/belay-llm/belay/protocol/llm"
)

// Printed classifies a program's own words for a fault that never got a status.
// The class is "" if they tell of none.
func Printed(text string) (class llm.Class, reason string) {
	words := wording.Of(text)
	for _, rule := range transportRules {
		if words.Says(rule.says...) {
			return rule.class, rule.reason
		}
	}
	return "", ""
}

// transportRules are in the words of Node, Python, Go, Rust, curl and browsers.
// The first that matches decides.
var transportRules = []rule{{
	class: llm.ClassTLS, reason: "the certificate or the handshake was refused, and would be again",
	says: anyOf(
		"x509|self signed|unable to verify|unable to get local issuer",
		"unable to get issuer|err cert|cert has expired|cert not yet valid|altname",
		"certificate & verif|expired|unknown|invalid|problem|trust|not valid|match",
		"wrong version number|packet length too long|handshake failure|not look like a tls|"+
			"http response to https client|ssl routines ~ unsupported protocol|eproto$"),
}, {
	class: llm.ClassTimeout, reason: "nothing came in time",
	says: anyOf("timeout|timed out|time out|etimedout|esockettimedout|deadline exceeded"),
}, {
	class: llm.ClassStreamCut, reason: "the answer began and then broke off",
	says: anyOf(
		"stream ~ disconnected|ended|closed|interrupted|terminated|not closed cleanly|reset",
		"premature close|prematurely|incomplete chunked|incomplete read|incomplete message|chunked encoding error",
		"error decoding response body|transfer closed|mid response|mid stream|error terminated$"),
}, {
	class: llm.ClassNetwork, reason: "the provider could not be reached, or the connection was lost",
	says: anyOf(
		"econn|enotfound|eai again|enetunreach|enetdown|ehostunreach|epipe",
		"getaddrinfo|und err socket|socket hang up|fetch failed|failed to fetch",
		"connection ~ refused|reset|error|closed|aborted|lost|failure",
		"could not resolve|no such host|name resolution|name or service not known|name not resolved|nodename nor",
		"failed to connect|unable to connect|can not connect|could not connect|connect error|unreachable",
		"no route to host|broken pipe|dial tcp|actively refused|error sending request|empty reply from server",
		"other side closed|unexpected eof|network error|internet disconnected|tunnel|proxy error|ssl error syscall"),
}, {
	class: llm.ClassBadResponse, reason: "what came back was not the JSON of an answer",
	says: anyOf(
		"unexpected token|unexpected end of json|is not valid json",
		"json decode error|invalid api response|invalid character"),
}}
