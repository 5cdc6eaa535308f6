package chaos

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/belay-llm/belay/daemon/internal/simulate"
)

const failurePercent = 30

// fault is one way for a call to go wrong.
type fault struct {
	name string
	step simulate.Step
	// unreadable may be taken for a bad response.
	unreadable bool
}

var (
	html = http.Header{"Content-Type": {"text/html"}}

	outages = []fault{
		{name: "outage: 503", step: simulate.Refusal{Status: 503}},
		{name: "outage: reset", step: simulate.Reset{}},
		{name: "outage: silence", step: simulate.Silence{}},
	}
	permanentFaults = []fault{
		{name: "permanent: key revoked", step: simulate.Refusal{Status: 401, Code: "invalid_api_key", Message: "Incorrect API key provided."}},
		{name: "permanent: out of credit", step: simulate.Refusal{Status: 402, Message: "Insufficient credits. Add more to go on."}},
		{name: "permanent: quota", step: simulate.Refusal{Status: 429, Code: "insufficient_quota", Message: "You exceeded your current quota, please check your plan and billing details."}},
		{name: "permanent: forbidden", step: simulate.Refusal{Status: 403, Message: "Your account does not have access to this model."}},
		{name: "permanent: model gone", step: simulate.Refusal{Status: 404, Code: "model_not_found", Message: "The model does not exist."}},
	}
)

// transientFault is a refusal half of the time, and else a break in answer.
func transientFault(dice *rand.Rand, answer simulate.Answer, call *simulate.Call) fault {
	if chance(dice, 50) {
		return brokenAnswer(dice, answer, call)
	}
	status := pick(dice, 408, 409, 500, 502, 503, 504, 529)
	refusal := fault{name: fmt.Sprint(status), step: simulate.Refusal{Status: status}}
	wait := time.Millisecond + upTo(dice, 2*patience).Truncate(time.Millisecond)
	return pick(dice, refusal, refusal, refusal,
		fault{name: "429", step: simulate.Refusal{Status: 429}},
		fault{name: "429 with a wait", step: simulate.Refusal{Status: 429, RetryAfter: wait}},
		fault{name: "503 with a wait", step: simulate.Refusal{Status: 503, RetryAfter: wait}},
		fault{name: "502 page", step: simulate.Reply{Status: 502, Header: html, Body: "<html><title>502 Bad Gateway</title></html>"}},
		fault{name: "200 page", step: simulate.Reply{Header: html, Body: "<html><title>One moment</title></html>"}, unreadable: true},
		fault{name: "empty 200", step: simulate.Reply{}, unreadable: true},
		fault{name: "reset", step: simulate.Reset{}},
		fault{name: "silence", step: simulate.Silence{}},
	)
}

var (
	placeNames = map[simulate.Place]string{
		simulate.BeforeOutput: "before output", simulate.InThinking: "in thinking", simulate.InText: "in text",
		simulate.InToolCall: "in a tool call", simulate.AfterOutput: "after output", simulate.AtByte: "at any byte",
	}
	meansNames = map[simulate.Means]string{
		simulate.Cut: "cut", simulate.CleanEnd: "early end", simulate.ErrorEvent: "error event", simulate.Garbage: "garbage", simulate.Stall: "stall",
	}
	mannerNames = map[simulate.Manner]string{simulate.Obey: "obeys", simulate.CarryOn: "carries on", simulate.StartOver: "starts over"}
)

func brokenAnswer(dice *rand.Rand, answer simulate.Answer, call *simulate.Call) fault {
	places := []simulate.Place{simulate.BeforeOutput, simulate.AfterOutput, simulate.AtByte, simulate.AtByte}
	if answer.Thinking != "" {
		places = append(places, simulate.InThinking)
	}
	if answer.Text != "" {
		places = append(places, simulate.InText, simulate.InText)
	}
	if answer.ToolCalls != nil {
		places = append(places, simulate.InToolCall, simulate.InToolCall)
	}
	broken := simulate.Break{At: pick(dice, places...), By: simulate.Means(dice.IntN(len(meansNames)))}
	switch broken.At {
	case simulate.AtByte:
		broken.Offset = dice.IntN(answer.Size(call))
	case simulate.InText:
		broken.Offset = dice.IntN(len(answer.Text))
	}
	answer.Break = broken
	return fault{
		name: meansNames[broken.By] + " " + placeNames[broken.At], step: answer,
		unreadable: broken.By == simulate.Garbage || (broken.By == simulate.CleanEnd && (!call.Stream || broken.At == simulate.AtByte || broken.At == simulate.BeforeOutput)),
	}
}
