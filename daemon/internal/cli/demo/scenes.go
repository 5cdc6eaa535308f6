package demo

import (
	"time"

	fake "github.com/belay-llm/belay/daemon/internal/fakeprovider"
)

// The simulated vendors. The agent speaks Chat Completions, so every answer is translated.
const (
	preferred = "acme/large"
	fallback  = "globex/pro"

	routeWithFallback = "coding"
	routeAlone        = "acme-only"
)

// scene is one request, and what goes wrong with it.
type scene struct {
	narration string
	route     string
	answer    fake.Answer
	// The preferred model's first call gets first, or else the answer cut at cutAt. Its later calls
	// get later, or else the answer. The fallback always answers.
	first, later fake.Step
	cutAt        fake.Place
}

const editTool, shellTool = "edit", "shell"

func scenes() []scene {
	edit := fake.ToolCall{Name: editTool, Arguments: `{"path":"date.go","old":"time.Local","new":"time.UTC"}`}
	test := fake.Answer{Text: "Now to run the test again.", ToolCalls: []fake.ToolCall{
		{Name: shellTool, Arguments: `{"command":"go test -run TestParseDate"}`},
	}}
	return []scene{{
		narration: "A blip. Belay retries the same model, which keeps its prompt cache.",
		route:     routeWithFallback,
		answer:    fake.Answer{Text: "The failing test is TestParseDate, in date_test.go."},
		first:     fake.Refusal{Status: 529},
	}, {
		narration: "A rate limit, with no fallback. Belay waits as long as it is told to.",
		route:     routeAlone,
		answer:    fake.Answer{Text: "It expects UTC, but parse uses the local time zone."},
		first:     fake.Refusal{Status: 429, Message: "Rate limit reached", RetryAfter: 3 * time.Second},
	}, {
		narration: "A rate limit of a whole minute. Belay moves to the fallback at once.",
		route:     routeWithFallback,
		answer:    fake.Answer{Text: "That is why it passes in London and fails in Tokyo."},
		first:     fake.Refusal{Status: 429, Message: "Retry after 60 seconds", RetryAfter: time.Minute},
	}, {
		narration: "The connection drops in mid-sentence. No word is lost or said twice.",
		route:     routeWithFallback,
		answer:    fake.Answer{Text: "The fix is small: give the parser a location, and pass it UTC from every caller."},
		cutAt:     fake.InText,
	}, {
		narration: "It drops inside a tool call, and stays down. Another vendor takes over.",
		route:     routeWithFallback,
		answer:    fake.Answer{Text: "I will make that change now.", ToolCalls: []fake.ToolCall{edit}},
		cutAt:     fake.InToolCall,
		later:     fake.Reply{Status: 503, Body: "no healthy upstream"},
	}, {
		narration: "The model writes a tool call as text, which stops an agent. Belay makes it a real one.",
		route:     routeAlone,
		answer:    test,
		first:     test.InMarkup(fake.Hermes),
	}}
}
