package wire

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/belay-llm/belay/protocol/llm"
)

// mostBlanks is far beyond any indentation.
const mostBlanks = 4 << 10

var errEndlessBlanks = fmt.Errorf("%w: %w", llm.ErrGarbled, &llm.Failure{
	Class: llm.ClassBadResponse, Status: http.StatusBadGateway,
	Message: "The model wrote nothing but blanks in a tool call, for kilobytes.",
})

// Nesting follows a call's JSON as it arrives, to tell where it is without reading it again.
type Nesting struct {
	Depth  int
	Closed bool

	inString, escaped bool
	blanks            int
}

// Scan fails on endless blanks between tokens, which a grammar allows a model that is stuck.
func (n *Nesting) Scan(text string) error {
	for i := range len(text) {
		c := text[i]
		if c <= ' ' && !n.inString {
			n.blanks++
			continue
		}
		n.blanks = 0
		switch {
		case n.escaped:
			n.escaped = false
		case c == '"':
			n.inString = !n.inString
		case n.inString:
			n.escaped = c == '\\'
		case c == '{':
			n.Depth++
		case c == '}':
			n.Depth--
			n.Closed = n.Depth == 0
		}
	}
	if n.blanks > mostBlanks {
		return errEndlessBlanks
	}
	return nil
}

// IsOverflow reports whether a reason to stop tells of a full context window.
func IsOverflow(reason string) bool {
	reason = strings.ToLower(reason)
	return reason == "model_length" || strings.Contains(reason, "context")
}

// Unsaid is a provider's reason to stop, if that says more than stop does: the Name of a Finish.
func Unsaid(reason string, stop llm.Stop) string {
	promisesCall := reason == "tool_calls" || reason == "tool_use" || reason == "function_call"
	if promisesCall && stop == llm.StopFinished || stop == llm.StopLimit && IsOverflow(reason) {
		return strings.Clone(reason)
	}
	return ""
}
