// Package runaway scripts replies in Chat Completions that never end, for
// the tests that Belay ends them and the benchmark of what that costs.
package runaway

import (
	"compress/gzip"
	"net/http"
	"strings"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
)

// Provider is one way to run away.
type Provider struct {
	Name  string
	Reply fakeprovider.Reply
}

const (
	stream, json = "text/event-stream", "application/json"
	deltaStart   = `data: {"id":"c1","object":"chat.completion.chunk","model":"m","choices":[{"index":0,"delta":`
	deltaEnd     = "}]}\n\n"
	answerStart  = `{"id":"c1","object":"chat.completion","choices":[{"index":0,"message":{"role":"assistant","content":"`
)

// Providers lists every way to run away.
func Providers() []Provider {
	const toolBegins = `{"tool_calls":[{"index":0,"id":"call_1","type":"function",` +
		`"function":{"name":"write","arguments":"{\"text\":\""}}]}`
	words := strings.Repeat("and on ", 1<<10)
	event := endless(200, stream, deltaStart+`{"content":"`, words)
	failure := endless(500, json, `{"error":{"message":"`, words)
	body := endless(200, json, answerStart, words)
	arguments := `{"tool_calls":[{"index":0,"function":{"arguments":"` + words + `"}}]}`
	return []Provider{
		{"endless-event", event},
		{"endless-error", failure},
		{"endless-body", body},
		{"endless-text", endless(200, stream, "", deltaStart+`{"content":"`+words+`"}`+deltaEnd)},
		{"endless-thinking", endless(200, stream, "", deltaStart+`{"reasoning_content":"`+words+`"}`+deltaEnd)},
		{"endless-arguments", endless(200, stream, deltaStart+toolBegins+deltaEnd, deltaStart+arguments+deltaEnd)},
		{"gzip-bomb-event", bomb(event)},
		{"gzip-bomb-error", bomb(failure)},
		{"gzip-bomb-body", bomb(body)},
	}
}

func endless(status int, contentType, opening, piece string) fakeprovider.Reply {
	header := http.Header{"Content-Type": {contentType}}
	return fakeprovider.Reply{Status: status, Header: header, Body: opening, Endless: piece}
}

// bomb repeats a gzip member that grows a thousandfold. A reader joins members that follow each other.
func bomb(reply fakeprovider.Reply) fakeprovider.Reply {
	reply.Header = reply.Header.Clone()
	reply.Header.Set("Content-Encoding", "gzip")
	reply.Body, reply.Endless = compress(reply.Body), compress(strings.Repeat("a", 4<<20))
	return reply
}

func compress(plain string) string {
	var packed strings.Builder
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(plain)) // a builder takes everything
	_ = writer.Close()
	return packed.String()
}
