package chaos

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
)

const failurePercent = 30

// fault is one way for a call to go wrong.
type fault struct {
	name string
	step fakeprovider.Step
	// unreadable may be taken for a bad response.
	unreadable bool
}

var (
	html = http.Header{"Content-Type": {"text/html"}}

	outages = []fault{
		{name: "outage: 503", step: fakeprovider.Refusal{Status: 503}},
		{name: "outage: reset", step: fakeprovider.Reset{}},
		{name: "outage: silence", step: fakeprovider.Silence{}},
	}
	permanentFaults = []fault{
		{
			name: "permanent: key revoked",
			step: fakeprovider.Refusal{Status: 401, Code: "invalid_api_key", Message: "Incorrect API key provided."},
		},
		{
			name: "permanent: out of credit",
			step: fakeprovider.Refusal{Status: 402, Message: "Insufficient credits. Add more to go on."},
		},
		{
			name: "permanent: quota",
			step: fakeprovider.Refusal{
				Status:  429,
				Code:    "insufficient_quota",
				Message: "You exceeded your current quota, please check your plan and billing details.",
			},
		},
		{
			name: "permanent: forbidden",
			step: fakeprovider.Refusal{Status: 403, Message: "Your account does not have access to this model."},
		},
		{
			name: "permanent: model gone",
			step: fakeprovider.Refusal{Status: 404, Code: "model_not_found", Message: "The model does not exist."},
		},
	}
)

// transientFault is a refusal half of the time, and else a break in answer.
func transientFault(dice *rand.Rand, answer fakeprovider.Answer, call *fakeprovider.Call) fault {
	if chance(dice, 50) {
		return brokenAnswer(dice, answer, call)
	}
	status := pick(dice, 408, 409, 500, 502, 503, 504, 529)
	refusal := fault{name: fmt.Sprint(status), step: fakeprovider.Refusal{Status: status}}
	wait := time.Millisecond + upTo(dice, 2*patience).Truncate(time.Millisecond)
	return pick(
		dice,
		refusal,
		refusal,
		refusal,
		fault{name: "429", step: fakeprovider.Refusal{Status: 429}},
		fault{name: "429 with a wait", step: fakeprovider.Refusal{Status: 429, RetryAfter: wait}},
		fault{name: "503 with a wait", step: fakeprovider.Refusal{Status: 503, RetryAfter: wait}},
		fault{
			name: "502 page",
			step: fakeprovider.Reply{Status: 502, Header: html, Body: "<html><title>502 Bad Gateway</title></html>"},
		},
		fault{
			name:       "200 page",
			step:       fakeprovider.Reply{Header: html, Body: "<html><title>One moment</title></html>"},
			unreadable: true,
		},
		fault{name: "empty 200", step: fakeprovider.Reply{}, unreadable: true},
		fault{name: "reset", step: fakeprovider.Reset{}},
		fault{name: "silence", step: fakeprovider.Silence{}},
	)
}

var (
	placeNames = map[fakeprovider.Place]string{
		fakeprovider.BeforeOutput: "before output",
		fakeprovider.InThinking:   "in thinking",
		fakeprovider.InText:       "in text",
		fakeprovider.InToolCall:   "in a tool call",
		fakeprovider.AfterOutput:  "after output",
		fakeprovider.AtByte:       "at any byte",
	}
	meansNames = map[fakeprovider.Means]string{
		fakeprovider.Cut:        "cut",
		fakeprovider.CleanEnd:   "early end",
		fakeprovider.ErrorEvent: "error event",
		fakeprovider.Garbage:    "garbage",
		fakeprovider.Stall:      "stall",
	}
	mannerNames = map[fakeprovider.Manner]string{
		fakeprovider.Obey:      "obeys",
		fakeprovider.CarryOn:   "carries on",
		fakeprovider.StartOver: "starts over",
	}
)

func brokenAnswer(dice *rand.Rand, answer fakeprovider.Answer, call *fakeprovider.Call) fault {
	places := []fakeprovider.Place{
		fakeprovider.BeforeOutput,
		fakeprovider.AfterOutput,
		fakeprovider.AtByte,
		fakeprovider.AtByte,
	}
	if answer.Thinking != "" {
		places = append(places, fakeprovider.InThinking)
	}
	if answer.Text != "" {
		places = append(places, fakeprovider.InText, fakeprovider.InText)
	}
	if answer.ToolCalls != nil {
		places = append(places, fakeprovider.InToolCall, fakeprovider.InToolCall)
	}
	broken := fakeprovider.Break{At: pick(dice, places...), By: fakeprovider.Means(dice.IntN(len(meansNames)))}
	switch broken.At {
	case fakeprovider.AtByte:
		broken.Offset = dice.IntN(answer.Size(call))
	case fakeprovider.InText:
		broken.Offset = dice.IntN(len(answer.Text))
	}
	answer.Break = broken
	return fault{
		name: meansNames[broken.By] + " " + placeNames[broken.At],
		step: answer,
		unreadable: broken.By == fakeprovider.Garbage ||
			(broken.By == fakeprovider.CleanEnd && (!call.Stream || broken.At == fakeprovider.AtByte || broken.At == fakeprovider.BeforeOutput)),
	}
}
