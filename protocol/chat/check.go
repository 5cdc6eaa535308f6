package chat

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/llm"
)

// The checks reject what no vendor takes. Fields, parts and tools of kinds that
// they do not know pass, because some vendor may.

var kindNames = [...]string{
	rawjson.Missing: "nothing", rawjson.Null: "null", rawjson.Bool: "a boolean", rawjson.Number: "a number",
	rawjson.String: "a string", rawjson.Array: "an array", rawjson.Object: "an object",
}

func checkRequest(root rawjson.Value) *llm.FieldError {
	if root.Kind() != rawjson.Object {
		return &llm.FieldError{Problem: "the request body must be a JSON object"}
	}
	return cmp.Or(
		needText(root, "model"),
		need(root, "messages", rawjson.Array),
		notEmpty(root, "messages"),
		each(root, "messages", checkMessage),
		each(root, "tools", checkTool),
		each(root, "functions", checkFunction),
		checkToolChoice(root),
		checkStop(root),
		checkResponseFormat(root),
		allow(root, "stream", rawjson.Bool),
		allow(root, "stream_options", rawjson.Object),
		allow(root, "parallel_tool_calls", rawjson.Bool),
		allow(root, "temperature", rawjson.Number),
		allow(root, "top_p", rawjson.Number),
		allow(root, "reasoning_effort", rawjson.String),
		allowWhole(root, "max_tokens", -1), // local servers read -1 as no limit
		allowWhole(root, "max_completion_tokens", -1),
		allowWhole(root, "n", 1),
	)
}

func checkMessage(message rawjson.Value) *llm.FieldError {
	var fault *llm.FieldError
	switch message.Get("role").Str() {
	case "system", "developer", "user":
		if !message.Get("tools").Present() { // Kimi loads tools through a system message
			fault = need(message, "content", rawjson.String, rawjson.Array)
		}
	case "assistant":
		fault = each(message, "tool_calls", checkToolCall)
	case "tool":
		fault = need(message, "tool_call_id", rawjson.String)
	case "function":
		fault = needText(message, "name")
	default:
		return &llm.FieldError{Field: "role", Problem: "must be system, developer, user, assistant or tool"}
	}
	if fault != nil || message.Get("content").Kind() == rawjson.String {
		return fault
	}
	return cmp.Or(allow(message, "content", rawjson.String, rawjson.Array), each(message, "content", checkPart))
}

func checkPart(part rawjson.Value) *llm.FieldError {
	switch part.Get("type").Str() {
	case "text":
		return need(part, "text", rawjson.String)
	case "image_url":
		if part.Get("image_url").Kind() == rawjson.String {
			return needText(part, "image_url")
		}
		return inside(part, "image_url", func(image rawjson.Value) *llm.FieldError { return needText(image, "url") })
	}
	return needText(part, "type")
}

func checkToolCall(call rawjson.Value) *llm.FieldError {
	if call.Get("type").Str() == "custom" {
		return cmp.Or(allow(call, "id", rawjson.String), inside(call, "custom", checkFunction))
	}
	return cmp.Or(
		allow(call, "id", rawjson.String),
		inside(call, "function", func(function rawjson.Value) *llm.FieldError {
			return cmp.Or(need(function, "name", rawjson.String), allow(function, "arguments", rawjson.String, rawjson.Object))
		}),
	)
}

func checkTool(tool rawjson.Value) *llm.FieldError {
	switch kind := cmp.Or(tool.Get("type").Str(), "function"); kind {
	case "function", "custom":
		return inside(tool, kind, checkFunction)
	}
	return nil
}

func checkFunction(function rawjson.Value) *llm.FieldError {
	return cmp.Or(
		needText(function, "name"),
		allow(function, "description", rawjson.String),
		allow(function, "parameters", rawjson.Object),
	)
}

func checkToolChoice(root rawjson.Value) *llm.FieldError {
	choice := root.Get("tool_choice")
	if choice.Kind() == rawjson.String &&
		!slices.Contains([]string{"auto", "none", "required", "any", "validated"}, choice.Str()) {
		return &llm.FieldError{Field: "tool_choice", Problem: "must be auto, none, required or an object that names a tool"}
	}
	if choice.Kind() == rawjson.Object {
		return inside(root, "tool_choice", checkTool)
	}
	return allow(root, "tool_choice", rawjson.String, rawjson.Object)
}

func checkStop(root rawjson.Value) *llm.FieldError {
	for i, sequence := range root.Get("stop").Items() {
		if sequence.Kind() != rawjson.String {
			return wrongKind(item("stop", i), sequence, rawjson.String)
		}
	}
	return allow(root, "stop", rawjson.String, rawjson.Array)
}

func checkResponseFormat(root rawjson.Value) *llm.FieldError {
	if !root.Get("response_format").Present() {
		return nil
	}
	return inside(root, "response_format", func(format rawjson.Value) *llm.FieldError {
		return cmp.Or(needText(format, "type"), allow(format, "json_schema", rawjson.Object))
	})
}

type check func(rawjson.Value) *llm.FieldError

// each checks the objects of an optional array.
func each(object rawjson.Value, key string, checkItem check) *llm.FieldError {
	for i, value := range object.Get(key).Items() {
		if value.Kind() != rawjson.Object {
			return wrongKind(item(key, i), value, rawjson.Object)
		}
		if fault := checkItem(value); fault != nil {
			fault.Field = item(key, i) + "." + fault.Field
			return fault
		}
	}
	return allow(object, key, rawjson.Array)
}

// inside checks a required object.
func inside(object rawjson.Value, key string, checkField check) *llm.FieldError {
	fault := need(object, key, rawjson.Object)
	if fault == nil {
		if fault = checkField(object.Get(key)); fault != nil {
			fault.Field = key + "." + fault.Field
		}
	}
	return fault
}

func need(object rawjson.Value, key string, kinds ...rawjson.Kind) *llm.FieldError {
	if value := object.Get(key); !slices.Contains(kinds, value.Kind()) {
		return wrongKind(key, value, kinds...)
	}
	return nil
}

func allow(object rawjson.Value, key string, kinds ...rawjson.Kind) *llm.FieldError {
	if !object.Get(key).Present() {
		return nil
	}
	return need(object, key, kinds...)
}

func needText(object rawjson.Value, key string) *llm.FieldError {
	return cmp.Or(need(object, key, rawjson.String), notEmpty(object, key))
}

func notEmpty(object rawjson.Value, key string) *llm.FieldError {
	if !filled(object.Get(key)) {
		return &llm.FieldError{Field: key, Problem: "must not be empty"}
	}
	return nil
}

func allowWhole(object rawjson.Value, key string, least int) *llm.FieldError {
	value := object.Get(key)
	if n := value.Float(); value.Kind() == rawjson.Number && (n != math.Trunc(n) || n < float64(least)) {
		return &llm.FieldError{Field: key, Problem: "must be a positive whole number"}
	}
	return allow(object, key, rawjson.Number)
}

func wrongKind(field string, value rawjson.Value, kinds ...rawjson.Kind) *llm.FieldError {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = kindNames[kind]
	}
	problem := "must be " + strings.Join(names, " or ")
	if !value.Exists() {
		return &llm.FieldError{Field: field, Problem: "is required, and " + problem}
	}
	return &llm.FieldError{Field: field, Problem: problem + ", not " + kindNames[value.Kind()]}
}

func item(key string, index int) string { return key + "[" + strconv.Itoa(index) + "]" }
