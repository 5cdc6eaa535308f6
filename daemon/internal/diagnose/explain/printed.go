package explain

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/belay-llm/belay/policy/classify"
	"github.com/belay-llm/belay/protocol/llm"
)

// longestPrinted bounds the search through a pasted log. Its end is what failed last.
const longestPrinted = 64 << 10

var (
	// stackFrame is a frame of Python, with its source lines, or of JavaScript.
	stackFrame = lazily(`(?m)^Traceback \(most recent.*\n|^ +File ".*\n(?:    .*\n)*|^\s+at .*(?::\d+\)?|\))( \{)?$`)
	// printedStatus needs a label or a reason phrase, because ports and token counts have three digits too.
	printedStatus = lazily(
		`(?i)(?:^|\b(?:status(?:[ _]?code)?|code|error|http|response|rejected|failed)\b[\s:='"(\[]{1,5}|\w(?:error|exception): )([45]\d\d)(?:$|[^\w.]|\.\s)` +
			`|(?:^|[\s\[('"])([45]\d\d)\)?:? (?:\{|status code|(?:client|server) error|too many|bad |unauthorized|payment|forbidden|not found|request |internal|service|gateway)`,
	)
	jsonStart = lazily(`\[?\s*\{\s*["']`)
	// wrappedLine is where a terminal broke a long line.
	wrappedLine = lazily(`[ \t]*\n[ \t]*`)
)

// exceptions are the SDKs' names for statuses.
var exceptions = []struct {
	name   string
	status int
}{
	{"RateLimitError", 429}, {"ThrottlingException", 429}, {"AuthenticationError", 401},
	{"PermissionDeniedError", 403}, {"AccessDeniedException", 403}, {"NotFoundError", 404},
	{"BadRequestError", 400}, {"ValidationException", 400}, {"UnprocessableEntityError", 422},
	{"InternalServerError", 500}, {"ServiceUnavailable", 503},
}

func readPrinted(text string, now time.Time) Explanation {
	text = text[max(0, len(text)-longestPrinted):]
	text = strings.TrimSpace(stackFrame().ReplaceAllString(text+"\n", "$1"))
	reply := classify.Reply{Status: statusIn(text), Body: cmp.Or(jsonIn(text), text), Now: now}
	explanation := classified(reply)
	if reply.Body != text && explanation.Class == llm.ClassUnknown {
		// The JSON was something else, such as a logger's fields.
		reply.Body = text
		explanation = classified(reply)
	}
	if reply.Status != 0 || reply.Body != text || strings.HasPrefix(text, "{") {
		return explanation
	}
	// An agent may wrap the provider's words in its own, as in "stream disconnected: rate limit reached".
	vague := explanation.Class == llm.ClassServer || explanation.Class == llm.ClassUnknown ||
		explanation.Class == llm.ClassInvalidRequest
	if class, reason := classify.Printed(text); class == llm.ClassTLS || (vague && class != "") {
		return fault(class, reason, explanation.Message)
	}
	return explanation
}

func statusIn(text string) int {
	if match := printedStatus().FindStringSubmatch(text); match != nil {
		status, _ := strconv.Atoi(match[1] + match[2])
		return status
	}
	for _, exception := range exceptions {
		if strings.Contains(text, exception.name) {
			return exception.status
		}
	}
	return 0
}

// jsonIn is the first JSON in text, which may have been wrapped or printed by Python, or "".
func jsonIn(text string) string {
	at := jsonStart().FindStringIndex(text)
	if at == nil || strings.HasPrefix(text, "data:") || strings.HasPrefix(text, "event:") {
		return ""
	}
	unwrapped := wrappedLine().ReplaceAllString(text[at[0]:], " ")
	for _, candidate := range []string{unwrapped, fromPython(unwrapped), strings.TrimPrefix(unwrapped, "[")} {
		var value json.RawMessage
		if json.NewDecoder(strings.NewReader(candidate)).Decode(&value) == nil {
			return string(value)
		}
	}
	return ""
}

var pythonToken = lazily(`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\b(?:None|True|False)\b`)

// fromPython rewrites a dict as Python prints it into JSON.
func fromPython(text string) string {
	constants := map[string]string{"None": "null", "True": "true", "False": "false"}
	escapes := strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `\"`, `\"`, `"`, `\"`, `\x`, `\u00`)
	return pythonToken().ReplaceAllStringFunc(text, func(token string) string {
		if constant, ok := constants[token]; ok {
			return constant
		}
		return `"` + escapes.Replace(token[1:len(token)-1]) + `"`
	})
}
