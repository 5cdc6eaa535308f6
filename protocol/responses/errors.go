package responses

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/internal/wire"
	"github.com/belay-llm/belay/protocol/llm"
)

// overflowCode is the code on which agents compact their history.
const overflowCode = "context_length_exceeded"

// Error gives a provider's own error unchanged, but for the code of an overflow.
func (Format) Error(failure *llm.Failure) []byte {
	body, own := wire.OwnError(failure, llm.Responses)
	if !own {
		var b rawjson.Builder
		writeError(b.Open('{'), failure, errorType(failure), errorCode(failure))
		return b.Close('}').Buf
	}
	if failure.Class != llm.ClassContextOverflow || body.Get("error", "code").Str() == overflowCode {
		return []byte(failure.Body)
	}
	edit := rawjson.Edit(body)
	edit.Set(body.Get("error"), "code", rawjson.Quote(overflowCode))
	return edit.Bytes()
}

func errorType(failure *llm.Failure) string {
	switch {
	case failure.Class == llm.ClassQuota:
		return "insufficient_quota"
	case failure.Class == llm.ClassContextOverflow:
	case failure.Status == http.StatusTooManyRequests:
		return "rate_limit_error"
	case failure.Status >= http.StatusInternalServerError:
		return "server_error"
	}
	return "invalid_request_error"
}

// errorCode prefers the codes that agents act on to another vendor's own.
func errorCode(failure *llm.Failure) string {
	switch failure.Class {
	case llm.ClassContextOverflow:
		return overflowCode
	case llm.ClassQuota:
		return "insufficient_quota"
	case llm.ClassRateLimit:
		return "rate_limit_exceeded"
	}
	return failure.Code
}

// streamCode is the code for a failure inside a stream, where no status tells an agent whether to retry.
func streamCode(failure *llm.Failure) string {
	switch {
	case wire.Transient(failure):
		return "server_error"
	case failure.Class == llm.ClassInvalidRequest || failure.Class == llm.ClassContentFilter:
		return "invalid_prompt"
	}
	return cmp.Or(errorCode(failure), errorType(failure))
}

func writeError(b *rawjson.Builder, failure *llm.Failure, kind, code string) {
	b.Key("error").Open('{').Key("type").Str(kind)
	writeErrorFields(b, failure, code)
	b.Close('}')
}

func writeErrorFields(b *rawjson.Builder, failure *llm.Failure, code string) {
	b.Key("code").StrOrNull(code).Key("message").Str(failure.Message).Key("param").StrOrNull(failure.Param)
}

// reportedIn makes an ordinary error body of an error event, flat or nested, or of a failed response.
func reportedIn(v rawjson.Value) error {
	nested := v.Get("error")
	switch {
	case nested.Present():
	case v.Get("message").Present():
		return &llm.ReportedError{Body: `{"error":` + v.Without("sequence_number") + "}"}
	default:
		code := cmp.Or(v.Get("code").Str(), "server_error")
		return wire.Reported(code, "The provider reported a failure and gave no reason.")
	}
	var b rawjson.Builder
	b.Open('{').Key("error").Raw(nested.Raw())
	for key, field := range v.Fields() {
		if (strings.HasPrefix(key, "status") && field.Kind() == rawjson.Number) || key == "request_id" || key == "headers" {
			b.Key(key).Raw(field.Raw())
		}
	}
	return &llm.ReportedError{Body: b.Close('}').String()}
}
