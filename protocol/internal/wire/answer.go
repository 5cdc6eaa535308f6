package wire

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/sse"
)

// These bound what a reader keeps of one answer, against a provider that never stops.
const (
	maxKept = 64 << 20
	// Tool calls are kept twice, as held frames too. Four million tokens are beyond every output limit.
	maxArguments = 16 << 20
)

// Size counts the bytes that a reader keeps: tool calls, and the rest.
type Size struct{ Arguments, Rest int }

// Check fails once an answer has outgrown any model's.
func (s Size) Check() error {
	switch {
	case s.Arguments > maxArguments:
		return Garbled("its tool calls are over 16 MiB")
	case s.Arguments+s.Rest > maxKept:
		return Garbled("it is larger than 64 MiB")
	}
	return nil
}

// Garbled is an answer that breaks its protocol.
func Garbled(why string) error { return fmt.Errorf("%w: %s", llm.ErrGarbled, why) }

// ErrCutCall is an answer that claims to be finished, although a tool call in it is not.
var ErrCutCall = fmt.Errorf("%w: a tool call's arguments do not parse", llm.ErrUnfinished)

// Reported is a failure that the provider gave no error object for.
func Reported(code, message string) error {
	var b rawjson.Builder
	b.Open('{').Key("error").Open('{').Key("code").Str(code).Key("message").Str(message).Close('}').Close('}')
	return &llm.ReportedError{Body: b.String()}
}

// IsObject reports whether text is a JSON object, as a tool's arguments must be.
func IsObject(text string) bool {
	v, err := rawjson.Parse(text)
	return err == nil && v.Kind() == rawjson.Object
}

// Trim removes the white space that JSON allows around a value.
func Trim(json string) string { return strings.Trim(json, " \t\r\n") }

// Transient reports whether an agent should try again after a failure.
func Transient(failure *llm.Failure) bool {
	switch failure.Class {
	case llm.ClassRateLimit, llm.ClassOverloaded, llm.ClassServer, llm.ClassNetwork,
		llm.ClassTimeout, llm.ClassStreamCut, llm.ClassBadResponse, llm.ClassUnknown:
		return true
	}
	return failure.Class == "" && failure.Status >= http.StatusInternalServerError
}

// OwnError is a failure's body, if it came in protocol and has an error with a message.
func OwnError(failure *llm.Failure, protocol llm.Protocol) (body rawjson.Value, ok bool) {
	if failure.Protocol != protocol {
		return body, false
	}
	body, _ = rawjson.Parse(failure.Body)
	return body, body.Get("error", "message").Str() != ""
}

// OneLine makes valid JSON fit for one line of a stream. It has line breaks only between tokens.
func OneLine(json string) string {
	return strings.ReplaceAll(strings.ReplaceAll(json, "\n", ""), "\r", "")
}

// AppendFrame writes valid JSON as an event.
func AppendFrame(dst []byte, name, json string) []byte {
	return sse.Append(dst, sse.Event{Name: name, Data: OneLine(json)})
}

// OpenFrame parses a provider's frame and finds its type, which may stand in
// the data, on the event line or in both. The type is "" for a frame that says nothing.
func OpenFrame(parser *rawjson.Parser, frame sse.Event) (event rawjson.Value, kind string, err error) {
	if data := Trim(frame.Data); data == "" || data == "[DONE]" {
		return event, "", nil
	}
	event, err = parser.Parse(frame.Data)
	switch {
	case err == nil && event.Kind() == rawjson.Object:
		// An event line cannot hold a line break, and no protocol's types do.
		if kind = event.Get("type").Str(); kind == "" || strings.ContainsAny(kind, "\r\n") {
			kind = frame.Name
		}
		if kind == "" && event.Get("error").Present() {
			kind = "error"
		}
		return event, kind, nil
	case frame.Name == "error":
		return event, "", Reported("error", frame.Data)
	case frame.Name == "ping" || frame.Name == "keepalive":
		return event, "", nil
	}
	return event, "", Garbled("an event is not a JSON object")
}
