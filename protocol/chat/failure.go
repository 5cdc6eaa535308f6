package chat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/llm"
)

const (
	overflowCode   = "context_length_exceeded"
	invalidRequest = "invalid_request_error"
	serverError    = "server_error"
)

// overflowWordings are those on which agents compact their context.
var overflowWordings = []string{"prompt is too long", "maximum context length is", "exceeds the context window"}

// Error implements llm.Inbound.
func (Format) Error(failure *llm.Failure) []byte {
	if root, _ := rawjson.Parse(failure.Body); failure.Protocol == llm.Chat && root.Get("error", "message").Str() != "" {
		if failure.Class != llm.ClassContextOverflow {
			return []byte(failure.Body)
		}
		edit, detail := rawjson.Edit(root), root.Get("error")
		if detail.Get("code").Str() != overflowCode {
			edit.Set(detail, "code", rawjson.Quote(overflowCode))
		}
		if message := detail.Get("message").Str(); overflowMessage(message) != message {
			edit.Set(detail, "message", rawjson.Quote(overflowMessage(message)))
		}
		return edit.Bytes()
	}
	kind, code := errorNames(failure.Class)
	return errorBody(failure, kind, cmp.Or(code, failure.Code))
}

// streamError calls whatever may pass a server_error, the one name that every agent retries inside a stream.
func streamError(failure *llm.Failure) []byte {
	kind, code := errorNames(failure.Class)
	if kind == serverError || failure.Class == llm.ClassRateLimit {
		kind, code = serverError, serverError
	}
	return errorBody(failure, kind, code)
}

// errorNames are the type and code that OpenAI gives a class; the code is "" if it has no single one.
func errorNames(class llm.Class) (kind, code string) {
	switch class {
	case llm.ClassRateLimit:
		return "rate_limit_error", "rate_limit_exceeded"
	case llm.ClassQuota:
		return "insufficient_quota", "insufficient_quota"
	case llm.ClassAuth:
		return "authentication_error", "invalid_api_key"
	case llm.ClassPermission:
		return "permission_error", ""
	case llm.ClassNotFound:
		return invalidRequest, "model_not_found"
	case llm.ClassContextOverflow:
		return invalidRequest, overflowCode
	case llm.ClassContentFilter:
		return invalidRequest, "content_filter"
	case llm.ClassInvalidRequest, llm.ClassUnsupported, llm.ClassConfig:
		return invalidRequest, ""
	default:
		return serverError, ""
	}
}

func errorBody(failure *llm.Failure, kind, code string) []byte {
	message := cmp.Or(failure.Message, string(failure.Class))
	if failure.Class == llm.ClassContextOverflow {
		message = overflowMessage(message)
	}
	var b rawjson.Builder
	b.Raw(`{"error":{"message":`).Str(message).Key("type").Str(kind)
	return b.Key("param").Raw(orNull(failure.Param)).Key("code").Raw(orNull(code)).Close('}').Close('}').Buf
}

func overflowMessage(message string) string {
	lower := strings.ToLower(message)
	if slices.ContainsFunc(overflowWordings, func(wording string) bool { return strings.Contains(lower, wording) }) {
		return message
	}
	return overflowWordings[0] + ": " + message
}

func orNull(text string) string {
	if text == "" {
		return "null"
	}
	return rawjson.Quote(text)
}
