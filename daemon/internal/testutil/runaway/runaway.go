// Package runaway holds Chat Completions providers that never stop sending, for
// the tests that Belay ends them and the benchmark of what that costs.
package runaway

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"sync"
)

// giveUpAfter bounds what is sent to a gateway that has no limit of its own.
const giveUpAfter = 2 << 30

// Provider sends an opening, and then the same piece until its client leaves.
type Provider struct {
	Name           string
	status         int
	contentType    string
	opening, piece string
	gzipped        bool
}

const (
	stream, json = "text/event-stream", "application/json"
	deltaStart   = `data: {"id":"c1","object":"chat.completion.chunk","model":"m","choices":[{"index":0,"delta":`
	deltaEnd     = "}]}\n\n"
	answerStart  = `{"id":"c1","object":"chat.completion","choices":[{"index":0,"message":{"role":"assistant","content":"`
)

// Providers lists every way to run away.
func Providers() []Provider {
	words := strings.Repeat("and on ", 1<<10)
	toolBegins := deltaStart + `{"tool_calls":[{"index":0,"id":"call_1","type":"function","function":{"name":"write","arguments":"{\"text\":\""}}]}` + deltaEnd
	return []Provider{
		{"endless-event", 200, stream, deltaStart + `{"content":"`, words, false},
		{"endless-error", 500, json, `{"error":{"message":"`, words, false},
		{"endless-body", 200, json, answerStart, words, false},
		{"endless-text", 200, stream, "", deltaStart + `{"content":"` + words + `"}` + deltaEnd, false},
		{"endless-thinking", 200, stream, "", deltaStart + `{"reasoning_content":"` + words + `"}` + deltaEnd, false},
		{
			"endless-arguments",
			200,
			stream,
			toolBegins,
			deltaStart + `{"tool_calls":[{"index":0,"function":{"arguments":"` + words + `"}}]}` + deltaEnd,
			false,
		},
		{"gzip-bomb-event", 200, stream, deltaStart + `{"content":"`, words, true},
		{"gzip-bomb-error", 500, json, `{"error":{"message":"`, words, true},
		{"gzip-bomb-body", 200, json, answerStart, words, true},
	}
}

func (p Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // a call that broke shows at the first write
	opening, piece, size := []byte(p.opening), []byte(p.piece), len(p.piece)
	if p.gzipped {
		w.Header().Set("Content-Encoding", "gzip")
		opening, piece, size = compress(opening), bomb(), bombSize
	}
	w.Header().Set("Content-Type", p.contentType)
	w.WriteHeader(p.status)
	_, err := w.Write(opening)
	for sent := int64(0); err == nil && sent < giveUpAfter; sent += int64(size) {
		_, err = w.Write(piece)
	}
}

const bombSize = 4 << 20

// bomb is one gzip member, which grows a thousandfold. A reader joins members that follow each other.
var bomb = sync.OnceValue(func() []byte { return compress(bytes.Repeat([]byte("a"), bombSize)) })

func compress(plain []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(plain) // a buffer takes everything
	_ = writer.Close()
	return packed.Bytes()
}
