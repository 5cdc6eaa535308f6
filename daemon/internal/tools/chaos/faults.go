package chaos

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	fake "github.com/belay-llm/belay/daemon/internal/fakeprovider"
)

const failurePercent = 30

// fault is one way for a call to go wrong.
type fault struct {
	name string
	step fake.Step
	// unreadable may be taken for a bad response.
	unreadable bool
}

var (
	html = http.Header{"Content-Type": {"text/html"}}

	outages = []fault{
		{name: "outage: 503", step: fake.Refusal{Status: 503}},
		{name: "outage: reset", step: fake.Reset{}},
		{name: "outage: silence", step: fake.Silence{}},
	}
	permanentFaults = []fault{
		permanent("key revoked", 401, "invalid_api_key", "Incorrect API key provided."),
		permanent("out of credit", 402, "", "Insufficient credits. Add more to go on."),
		permanent("quota", 429, "insufficient_quota", "You exceeded your current quota, please check your plan."),
		permanent("forbidden", 403, "", "Your account does not have access to this model."),
		permanent("model gone", 404, "model_not_found", "The model does not exist."),
	}
)

func permanent(name string, status int, code, message string) fault {
	return fault{name: "permanent: " + name, step: fake.Refusal{Status: status, Code: code, Message: message}}
}

// transientFault is a refusal half of the time, and else a break in answer.
func transientFault(dice *rand.Rand, answer fake.Answer, call *fake.Call) fault {
	if chance(dice, 50) {
		return brokenAnswer(dice, answer, call)
	}
	status := pick(dice, 408, 409, 500, 502, 503, 504, 529)
	refusal := fault{name: fmt.Sprint(status), step: fake.Refusal{Status: status}}
	wait := time.Millisecond + upTo(dice, 2*patience).Truncate(time.Millisecond)
	return pick(dice, refusal, refusal, refusal,
		fault{name: "429", step: fake.Refusal{Status: 429}},
		fault{name: "429 with a wait", step: fake.Refusal{Status: 429, RetryAfter: wait}},
		fault{name: "503 with a wait", step: fake.Refusal{Status: 503, RetryAfter: wait}},
		fault{name: "502 page", step: fake.Reply{Status: 502, Header: html, Body: "<title>502 Bad Gateway</title>"}},
		fault{name: "200 page", step: fake.Reply{Header: html, Body: "<title>One moment</title>"}, unreadable: true},
		fault{name: "empty 200", step: fake.Reply{}, unreadable: true},
		fault{name: "reset", step: fake.Reset{}},
		fault{name: "silence", step: fake.Silence{}},
	)
}

// These follow the order of their constants.
var (
	placeNames  = []string{"", "before output", "in thinking", "in text", "in a tool call", "after output", "at any byte"}
	meansNames  = []string{"cut", "early end", "error event", "garbage", "stall"}
	mannerNames = []string{"obeys", "carries on", "starts over"}
)

func brokenAnswer(dice *rand.Rand, answer fake.Answer, call *fake.Call) fault {
	places := []fake.Place{fake.BeforeOutput, fake.AfterOutput, fake.AtByte, fake.AtByte}
	if answer.Thinking != "" {
		places = append(places, fake.InThinking)
	}
	if answer.Text != "" {
		places = append(places, fake.InText, fake.InText)
	}
	if answer.ToolCalls != nil {
		places = append(places, fake.InToolCall, fake.InToolCall)
	}
	broken := fake.Break{At: pick(dice, places...), By: fake.Means(dice.IntN(len(meansNames)))}
	switch broken.At {
	case fake.AtByte:
		broken.Offset = dice.IntN(answer.Size(call))
	case fake.InText:
		broken.Offset = dice.IntN(len(answer.Text))
	}
	answer.Break = broken
	mayBeEmpty := !call.Stream || broken.At == fake.AtByte || broken.At == fake.BeforeOutput
	unreadable := broken.By == fake.Garbage || broken.By == fake.CleanEnd && mayBeEmpty
	return fault{name: meansNames[broken.By] + " " + placeNames[broken.At], step: answer, unreadable: unreadable}
}
