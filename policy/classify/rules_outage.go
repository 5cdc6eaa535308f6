package classify

import "github.com/belay-llm/belay/protocol/llm"

const blamesRequest = "invalid request|invalid param|invalid argument|invalid value|validation|bad request"

// outageRules find passing faults that came under a 4xx, or under no status at all.
var outageRules = []rule{{
	class: llm.ClassServer, reason: "the provider or its backend failed, whatever the status says",
	on: status(0, 400, 422), says: anyOf(
		"internal server error|server had an error|service unavailable|temporarily unavailable|bad gateway",
		"gateway timeout|no healthy upstream|upstream connect error|network error|model has crashed",
		"model is unloaded|model unloaded|model reloaded|failed to load model|out of memory",
		"内部错误|服务异常|网络错误|网络异常|服务暂时不可用"),
	unless: anyOf("download|fetching|invalid param|invalid value"),
}, {
	class: llm.ClassServer, reason: "the provider asks for another try, and does not blame the request",
	on:     status(0, 400, 422),
	says:   anyOf("internal error|server error$|upstream request failed|try again later|retry later|稍后重试|稍后再试"),
	unless: anyOf(blamesRequest, "download|fetching"),
}, {
	class: llm.ClassServer, reason: "the provider broke off its own answer",
	on: status(0), codes: "error", says: anyOf(
		"api error|provider error|provider returned error|upstream|internal|unavailable|unknown error|unexpected error",
		"error occurred|went wrong|exception$|timeout|timed out|deadline|disconnect|connection|stream error|stream read",
		"stream closed|interrupted|terminated|abort|eof$|crash|retry|try again|finish reason|response failed",
		"generation failed|inference failed|failed to generate|error during|engine|worker|backend|cuda|memory",
		"compute error",
		"超时|异常|系统错误|服务器错误"),
	unless: anyOf(blamesRequest),
}}
