package chat

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/llm"
)

func FuzzRequest(f *testing.F) {
	for body := range faults {
		f.Add(body, uint64(0))
	}
	f.Add(request(conversation), ^uint64(0))
	f.Add(
		request(
			conversation+`,"tool_choice":"required","stream":true,"tools":[{"function":{"name":"f","parameters":{"anyOf":[{"$ref":"#/a"}],"a":{}}}}]`,
		),
		uint64(0x5555555),
	)
	f.Fuzz(func(t *testing.T, body string, quirks uint64) {
		call, err := Format{}.Parse([]byte(body))
		if err != nil {
			if _, ok := errors.AsType[*llm.FieldError](err); !ok {
				t.Fatalf("%T", err)
			}
			return
		}
		plan := llm.Plan{
			Model:  "p",
			Rules:  llm.Rules{Quirks: llm.Quirk(quirks), MaxOutput: 9},
			Resume: &llm.Resume{Delivered: "a", Prompt: "b"},
		}
		out, _ := Format{}.Relay(call, plan)
		mustParse(t, string(out.Body))
		request, err := Format{}.Neutral(call)
		if err != nil {
			return
		}
		out, err = Format{}.Translate(request, plan)
		again, _ := Format{}.Translate(request, plan)
		if err != nil && strings.Contains(err.Error(), "cannot be written") || err == nil && !json.Valid(out.Body) ||
			!bytes.Equal(out.Body, again.Body) {
			t.Fatalf("%v: %s", err, out.Body)
		}
	})
}

// checkAnswer holds events to their contract, and writes them both ways.
func checkAnswer(t *testing.T, call *llm.Call, events []llm.Event) {
	t.Helper()
	for _, event := range events {
		if (event.Kind == llm.Text || event.Kind == llm.Thinking) && event.Text == "" {
			t.Fatal("an empty event")
		}
		if c := event.Call; c != nil && (c.ID == "" || c.Name == "" || !c.Custom && !json.Valid([]byte(c.Arguments))) {
			t.Fatalf("call %+v", c)
		}
		if event.Kind == llm.Frame && event.Text != done && !json.Valid([]byte(event.Text)) {
			t.Fatalf("frame %s", event.Text)
		}
	}
	if body := (Format{}).Whole(call, events); events[len(events)-1].Kind != llm.Finish || !json.Valid(body) {
		t.Fatalf("%s gave %s", summary(events), body)
	}
}

// spoken is an answer's text and calls, in the bytes that a client would decode.
func spoken(events []llm.Event) (s string) {
	var calls string
	for _, event := range events {
		if event.Kind == llm.Text {
			s += event.Text
		} else if c := event.Call; c != nil {
			calls += rawjson.Quote(c.Name + c.Arguments)
		}
	}
	return rawjson.Quote(s) + calls
}

func FuzzStream(f *testing.F) {
	for _, test := range streams {
		f.Add(strings.Join(test.frames, "\n"))
	}
	call := mustParse(f, request(withUse))
	f.Fuzz(func(t *testing.T, stream string) {
		events, err := read(call, strings.Split(stream, "\n"))
		rebuilt, rebuiltErr := read(nil, strings.Split(stream, "\n"))
		if (err == nil) != (rebuiltErr == nil) || spoken(events) != spoken(rebuilt) {
			t.Fatalf("the lanes differ: %s, %v and %s, %v", summary(events), err, summary(rebuilt), rebuiltErr)
		}
		if err == nil {
			checkAnswer(t, call, events)
		}
	})
}

func FuzzWhole(f *testing.F) {
	for _, test := range wholes {
		f.Add(chunk(`"choices":[` + test.choices + "]"))
	}
	call := mustParse(f, request(""))
	f.Fuzz(func(t *testing.T, body string) {
		events, relay, err := Format{}.ReadWhole([]byte(body))
		if err != nil {
			return
		}
		checkAnswer(t, call, events)
		if again, _, err := (Format{}).ReadWhole(relay); err != nil || spoken(again) != spoken(events) {
			t.Fatalf("mending changed %s to %s, %v", summary(events), summary(again), err)
		}
	})
}
