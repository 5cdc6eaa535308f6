package explain

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/belay-llm/belay/policy/classify"
)

var (
	statusLine = lazily(`(?m)^[ \t]*HTTP/\d(?:\.\d)? +(\d{3})\b.*\n?`)
	headerLine = lazily(`^[ \t]*([\w-]+):[ \t]*(.*)\n?`)
	// verboseLine is one that `curl -v` adds: its remarks, the request, and counts of bytes.
	verboseLine = lazily(`(?m)^(?:[*>](?: .*)?|[{}] \[\d+ bytes data\])$\n?|^<(?: |$)`)
)

// parseResponse reads the last response of what `curl -i` or `curl -v` printed.
// Those before it are a 100 Continue, a proxy's answer to CONNECT, or redirects.
func parseResponse(text string) (reply classify.Reply, found bool) {
	if strings.HasPrefix(text, "< HTTP/") || strings.Contains(text, "\n< HTTP/") {
		text = verboseLine().ReplaceAllString(text, "")
	}
	for {
		at := statusLine().FindStringSubmatchIndex(text)
		// Only the first may follow other text: later, that would be a body that quotes a response.
		if at == nil || found && at[0] > 0 {
			reply.Body = text
			return reply, found
		}
		found = true
		reply.Status, _ = strconv.Atoi(text[at[2]:at[3]])
		reply.Header, text = parseHeaders(text[at[1]:])
	}
}

// parseHeaders stops at the first line that is no header, so a paste may lack its blank line.
func parseHeaders(text string) (http.Header, string) {
	header := http.Header{}
	for {
		match := headerLine().FindStringSubmatch(text)
		if match == nil || match[1] == "data" || match[1] == "event" || match[1] == "curl" {
			return header, strings.TrimSpace(text)
		}
		header.Add(match[1], strings.TrimSpace(match[2]))
		text = text[len(match[0]):]
	}
}
