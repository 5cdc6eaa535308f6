package chat

import (
	"cmp"
	"strings"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/internal/wire"
	"github.com/belay-llm/belay/protocol/llm"
)

// readFinish returns the choice's finish reason, or "" if it goes on.
func readFinish(choice rawjson.Value) string {
	if reason := choice.Get("finish_reason").Str(); reason != "null" && reason != "none" {
		return reason
	}
	return ""
}

func stopOf(reason string, hasCalls bool) llm.Stop {
	// Gemini's compatible endpoint writes "content_filter: PROHIBITED_CONTENT".
	reason, _, _ = strings.Cut(strings.ToLower(reason), ":")
	switch reason {
	case "length", "max_tokens":
		return llm.StopLimit
	case "content_filter", "sensitive", "safety", "refusal", "recitation", "prohibited_content", "guardrail_intervened":
		return llm.StopBlocked
	}
	if wire.IsOverflow(reason) {
		return llm.StopLimit
	}
	if hasCalls {
		return llm.StopToolCalls
	}
	return llm.StopFinished
}

func finishReason(stop llm.Stop, hasCalls, legacy bool) string {
	switch {
	case stop == llm.StopLimit, stop == llm.StopPaused:
		return "length"
	case stop == llm.StopBlocked:
		return "content_filter"
	case hasCalls && legacy:
		return "function_call"
	case hasCalls:
		return "tool_calls"
	}
	return "stop"
}

// failedFinish reports whether a finish reason is a failure in disguise.
func failedFinish(reason string) bool {
	reason = strings.ToLower(reason)
	switch reason {
	case "error", "abort", "aborted", "timeout", "insufficient_system_resource", "missing_thought_signature":
		return true
	}
	return strings.HasSuffix(reason, "_error") || strings.Contains(reason, "malformed_")
}

// reportedFailure finds an error in a chunk or a whole body, and leaves the model's output out of it.
func reportedFailure(root, choices rawjson.Value) error {
	if filled(root.Get("error")) || root.Get("base_resp", "status_code").Int() != 0 || bareFailure(root, choices) {
		return &llm.ReportedError{Body: root.Without("choices")}
	}
	for _, choice := range choices.Items() {
		if nested := choice.Get("error"); filled(nested) {
			return &llm.ReportedError{Body: `{"error":` + nested.Raw() + "}"}
		}
		for _, reason := range []string{readFinish(choice), choice.Get("native_finish_reason").Str()} {
			if failedFinish(reason) {
				return wire.FailedStop(reason)
			}
		}
	}
	return nil
}

// bareFailure knows the errors of vLLM, FastAPI and relays, which have a message but no "error".
func bareFailure(root, choices rawjson.Value) bool {
	if choices.Present() {
		return false
	}
	kind := cmp.Or(root.Get("object").Str(), root.Get("type").Str())
	message := firstOf(root, "message", "msg", "detail", "error_msg")
	return strings.HasSuffix(kind, "error") || kind == "" && message.Exists() && !message.Get("content").Exists()
}

// findUsage also looks where Groq and Moonshot put it.
func findUsage(root, choices rawjson.Value) rawjson.Value {
	return cmp.Or(firstOf(root, "usage"), firstOf(root.Get("x_groq"), "usage"), firstOf(choices.At(0), "usage"))
}

func readUsage(usage rawjson.Value) *llm.Usage {
	if !firstOf(usage, "prompt_tokens", "completion_tokens").Exists() {
		return nil
	}
	count := func(path ...string) int { return max(0, usage.Get(path...).Int()) }
	prompt := count("prompt_tokens")
	u := &llm.Usage{
		CacheRead: cmp.Or(count("prompt_tokens_details", "cached_tokens"), count("prompt_cache_hit_tokens"),
			count("cached_tokens"), count("cache_read_input_tokens")),
		CacheWrite: cmp.Or(count("prompt_tokens_details", "cache_write_tokens"), count("cache_creation_input_tokens")),
		Output:     count("completion_tokens"),
		Reasoning:  count("completion_tokens_details", "reasoning_tokens"),
	}
	u.Input = max(0, prompt-u.CacheRead-u.CacheWrite)
	// xAI and Gemini count reasoning in the total, but not in completion_tokens.
	if u.Reasoning > 0 && count("total_tokens") == prompt+u.Output+u.Reasoning {
		u.Output += u.Reasoning
	}
	return u
}

func writeUsage(b *rawjson.Builder, u *llm.Usage) {
	b.Key("usage").Open('{')
	b.Key("prompt_tokens").Int(u.Prompt()).Key("completion_tokens").Int(u.Output)
	b.Key("total_tokens").Int(u.Prompt() + u.Output)
	b.Key("prompt_tokens_details").Open('{').Key("cached_tokens").Int(u.CacheRead)
	if u.CacheWrite > 0 {
		b.Key("cache_write_tokens").Int(u.CacheWrite)
	}
	b.Close('}').Key("completion_tokens_details").Open('{').Key("reasoning_tokens").Int(u.Reasoning).Close('}').Close('}')
}
