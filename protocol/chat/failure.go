package chat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/internal/wire"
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
	if root, own := wire.OwnError(failure, llm.Chat); own {
		if failure.Class != llm.ClassContextOverflow {
			return []byte(failure.Body)
		}
		edit, detail := rawjson.Edit(root), root.Get("error")
		edit.SetStr(detail, "code", overflowCode)
		edit.SetStr(detail, "message", overflowMessage(detail.Get("message").Str()))
		return edit.Bytes()
	}
	names := errorNames[failure.Class]
	return errorBody(failure, cmp.Or(names.kind, serverError), cmp.Or(names.code, failure.Code))
}

// streamError calls whatever may pass a server_error, the one name that every agent retries inside a stream.
func streamError(failure *llm.Failure) []byte {
	if names, known := errorNames[failure.Class]; known && failure.Class != llm.ClassRateLimit {
		return errorBody(failure, names.kind, names.code)
	}
	return errorBody(failure, serverError, serverError)
}

// errorNames are the type and code that OpenAI gives a class; the code is "" if it has no single one.
var errorNames = map[llm.Class]struct{ kind, code string }{
	llm.ClassRateLimit:       {"rate_limit_error", "rate_limit_exceeded"},
	llm.ClassQuota:           {"insufficient_quota", "insufficient_quota"},
	llm.ClassAuth:            {"authentication_error", "invalid_api_key"},
	llm.ClassPermission:      {"permission_error", ""},
	llm.ClassNotFound:        {invalidRequest, "model_not_found"},
	llm.ClassContextOverflow: {invalidRequest, overflowCode},
	llm.ClassContentFilter:   {invalidRequest, "content_filter"},
	llm.ClassInvalidRequest:  {invalidRequest, ""},
	llm.ClassUnsupported:     {invalidRequest, ""},
	llm.ClassConfig:          {invalidRequest, ""},
}

func errorBody(failure *llm.Failure, kind, code string) []byte {
	message := cmp.Or(failure.Message, string(failure.Class))
	if failure.Class == llm.ClassContextOverflow {
		message = overflowMessage(message)
	}
	var b rawjson.Builder
	b.Raw(`{"error":{"message":`).Str(message).Key("type").Str(kind)
	return b.Key("param").StrOrNull(failure.Param).Key("code").StrOrNull(code).Close('}').Close('}').Buf
}

func overflowMessage(message string) string {
	lower := strings.ToLower(message)
	if slices.ContainsFunc(overflowWordings, func(wording string) bool { return strings.Contains(lower, wording) }) {
		return message
	}
	return overflowWordings[0] + ": " + message
}
