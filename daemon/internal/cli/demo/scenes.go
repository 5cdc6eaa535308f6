package demo

import (
	"net/http"
	"time"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/protocol/llm"
)

// The simulated vendors. The agent speaks Chat Completions, so every answer is translated.
const (
	preferred = "acme/large"
	fallback  = "globex/pro"

	routeWithFallback = "coding"
	routeAlone        = "acme-only"
)

var protocols = map[string]llm.Protocol{"acme": llm.Anthropic, "globex": llm.Gemini}

// scene is one request, and what goes wrong with it.
type scene struct {
	narration string
	route     string
	answer    fakeprovider.Answer
	// fault is what the preferred model does on its nth call of the scene, in
	// place of answer; nil lets it answer. The fallback always answers.
	fault func(n int, answer fakeprovider.Answer) fakeprovider.Step
}

func once(step fakeprovider.Step) func(int, fakeprovider.Answer) fakeprovider.Step {
	return func(n int, _ fakeprovider.Answer) fakeprovider.Step {
		if n > 1 {
			return nil
		}
		return step
	}
}

// cut drops the connection in the first answer, and gives later calls then.
func cut(at fakeprovider.Place, then fakeprovider.Step) func(int, fakeprovider.Answer) fakeprovider.Step {
	return func(n int, answer fakeprovider.Answer) fakeprovider.Step {
		if n > 1 {
			return then
		}
		answer.Break = fakeprovider.Break{At: at, By: fakeprovider.Cut}
		return answer
	}
}

func scenes() []scene {
	return []scene{
		{
			narration: "A blip. Belay retries the same model, which keeps its prompt cache.",
			route:     routeWithFallback,
			answer:    fakeprovider.Answer{Text: "The failing test is TestParseDate, in date_test.go."},
			fault:     once(fakeprovider.Refusal{Status: 529}),
		},
		{
			narration: "A rate limit, with no fallback. Belay waits as long as it is told to.",
			route:     routeAlone,
			answer:    fakeprovider.Answer{Text: "It expects UTC, but parse uses the local time zone."},
			fault: once(
				fakeprovider.Refusal{
					Status:     http.StatusTooManyRequests,
					Message:    "Rate limit reached",
					RetryAfter: 3 * time.Second,
				},
			),
		},
		{
			narration: "A rate limit of a whole minute. Belay moves to the fallback at once.",
			route:     routeWithFallback,
			answer:    fakeprovider.Answer{Text: "That is why it passes in London and fails in Tokyo."},
			fault: once(
				fakeprovider.Refusal{
					Status:     http.StatusTooManyRequests,
					Message:    "Retry after 60 seconds",
					RetryAfter: time.Minute,
				},
			),
		},
		{
			narration: "The connection drops in mid-sentence. No word is lost or said twice.",
			route:     routeWithFallback,
			answer: fakeprovider.Answer{
				Text: "The fix is small: give the parser a location, and pass it UTC from every caller.",
			},
			fault: cut(fakeprovider.InText, nil),
		},
		{
			narration: "It drops inside a tool call, and stays down. Another vendor takes over.",
			route:     routeWithFallback,
			answer: fakeprovider.Answer{
				Text: "I will make that change now.",
				ToolCalls: []fakeprovider.ToolCall{
					{Name: editTool, Arguments: `{"path":"date.go","old":"time.Local","new":"time.UTC"}`},
				},
			},
			fault: cut(
				fakeprovider.InToolCall,
				fakeprovider.Reply{Status: http.StatusServiceUnavailable, Body: "no healthy upstream"},
			),
		},
	}
}

const editTool = "edit"
