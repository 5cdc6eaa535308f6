// Package explain classifies a failure that a user pasted: a response as curl
// prints it, or an error as an SDK or an agent prints it.
package explain

import (
	"errors"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/belay-llm/belay/policy/classify"
	"github.com/belay-llm/belay/protocol/llm"
)

// Errors for input that holds no failure.
var (
	ErrEmpty = errors.New("nothing to explain: give it a response as `curl -i` prints it, " +
		"or an error message, on standard input")
	ErrNoFailure = errors.New("nothing to explain: this response is a whole answer, not a failure")
)

// Explanation is a failure, and why it has its class.
type Explanation struct {
	*llm.Failure
	Reason string
}

// Read classifies pasted text.
func Read(input []byte, now time.Time) (Explanation, error) {
	text := clean(input)
	if text == "" {
		return Explanation{}, ErrEmpty
	}
	reply, isResponse := parseResponse(text)
	if !isResponse {
		return readPrinted(text, now), nil
	}
	reply.Now = now
	explanation := classified(reply)
	if reply.Status >= http.StatusMultipleChoices || explanation.Class != llm.ClassBadResponse {
		return explanation, nil
	}
	// What looks like a good status may be a proxy's, with curl's own error after it.
	if _, complaint, found := strings.Cut(text, "curl: ("); found {
		return readPrinted("curl: ("+complaint, now), nil
	}
	switch isStream := strings.HasPrefix(reply.Body, "data:") || strings.Contains(reply.Body, "\ndata:"); {
	case isStream && !streamEnd().MatchString(reply.Body):
		return fault(llm.ClassStreamCut, "the stream stops before its last event", "the answer is unfinished"), nil
	case isStream || isAnswer(reply.Body):
		return Explanation{}, ErrNoFailure
	}
	return explanation, nil
}

func classified(reply classify.Reply) Explanation {
	failure, reason := classify.WithReason(reply)
	return Explanation{failure, reason}
}

func fault(class llm.Class, reason, message string) Explanation {
	return Explanation{&llm.Failure{Class: class, Message: message}, reason}
}

func isAnswer(body string) bool {
	for _, path := range []string{"choices.0", "candidates.0", "output", "content", "data"} {
		if found := gjson.Get(body, path); found.IsObject() || found.IsArray() {
			return gjson.Valid(body)
		}
	}
	return false
}

// lazily puts off compiling a pattern, which every start of the program would otherwise pay for.
func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	streamEnd = lazily(`\[DONE\]|message_stop|response\.(completed|incomplete)|"finish_?[rR]eason": ?"\w`)
	colours   = lazily(`\x1b\[[0-9;]*[A-Za-z]`)
)

// clean undoes what shells and terminals do to text: UTF-16, colours and CRLF.
func clean(input []byte) string {
	if decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), input); err == nil {
		input = decoded
	}
	text := colours().ReplaceAllString(string(input), "")
	return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
}
