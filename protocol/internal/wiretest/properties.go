package wiretest

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/sse"
)

// Seen is what a client has made of a stream.
type Seen struct {
	// Shown is the text of the deltas.
	Shown string
	// Calls holds each call's name and arguments.
	Calls []string
	// Message is the final message.
	Message []byte
}

// Client accumulates a stream, and fails where a vendor's SDK would.
type Client func(frames []sse.Event) (Seen, error)

// Streams checks the properties that every stream of a format must have.
type Streams struct {
	Format Format
	Call   *llm.Call
	Client Client
}

// See is what the client makes of a stream that must be well formed.
func (s Streams) See(t testing.TB, stream []byte) Seen {
	t.Helper()
	seen, err := s.Client(Split(stream))
	if err != nil {
		t.Fatalf("%v, in\n%s", err, stream)
	}
	return seen
}

// Check reads frames in both lanes, which must agree with each other and with
// what a client then sees. It returns the relay's events and stream.
func (s Streams) Check(t testing.TB, frames []sse.Event) (events []llm.Event, relayed []byte, err error) {
	t.Helper()
	events, err = Read(s.Format.NewReader(s.Call), frames)
	rebuilt, rebuiltErr := Read(s.Format.NewReader(nil), frames)
	if Text(events, llm.Text) != Text(rebuilt, llm.Text) || !slices.Equal(Calls(events), Calls(rebuilt)) ||
		(err == nil) != (rebuiltErr == nil) {
		t.Fatalf("the lanes differ: %s (%v) and %s (%v)", Story(events), err, Story(rebuilt), rebuiltErr)
	}
	if slices.ContainsFunc(rebuilt, func(e llm.Event) bool { return e.Kind == llm.Frame }) {
		t.Fatal("a reader that does not relay gave a frame")
	}
	if err != nil {
		CheckFault(t, err)
		return events, nil, err
	}
	relayed = Relay(nil, s.Format.NewWriter(s.Call), events)
	if seen := s.See(t, relayed); !sameText(seen.Shown, Text(events, llm.Text)) {
		t.Fatalf("relayed %q, but reported %q", seen.Shown, Text(events, llm.Text))
	}
	seen := s.See(t, Write(nil, s.Format.NewWriter(s.Call), rebuilt...))
	if !sameText(seen.Shown, Text(events, llm.Text)) || len(seen.Calls) != len(Calls(events)) {
		t.Fatalf("wrote %q and %q for %s", seen.Shown, seen.Calls, Story(events))
	}
	return events, relayed, nil
}

// sameText passes over text that is not UTF-8, which decoders replace in different ways.
func sameText(shown, reported string) bool { return shown == reported || !utf8.ValidString(reported) }

// TakeOver breaks a relay after each frame in turn, and has the writer end the message from another attempt's events.
func (s Streams) TakeOver(t testing.TB, frames []sse.Event) {
	t.Helper()
	rest := []llm.Event{
		{Kind: llm.Start, ID: "other"},
		{Kind: llm.Text, Text: " and the rest"},
		{Kind: llm.ToolDone, Call: &llm.ToolCall{ID: "call_rest", Name: "write", Arguments: `{"n":1}`}},
		{Kind: llm.Finish, Stop: llm.StopToolCalls, Usage: &llm.Usage{Input: 7, Output: 9}},
	}
	for cut := range len(frames) + 1 {
		events, _ := Read(s.Format.NewReader(s.Call), frames[:cut])
		live, writer := Live(events), s.Format.NewWriter(s.Call)
		stream := Relay(nil, writer, live)
		if cut%2 == 1 {
			stream = writer.KeepAlive(stream)
		}
		stream = Write(stream, writer, rest...)
		seen := s.See(t, stream)
		if !sameText(seen.Shown, Text(live, llm.Text)+" and the rest") || !slices.Equal(seen.Calls, Calls(rest)) {
			t.Fatalf("after %d frames the client has %q and %q, from\n%s", cut, seen.Shown, seen.Calls, stream)
		}
		Want{"usage.input_tokens": "7", "usage.output_tokens": "9"}.Check(t, seen.Message)
	}
}

// CheckFault fails unless err is one that a reader may return.
func CheckFault(t testing.TB, err error) {
	t.Helper()
	if reported, ok := errors.AsType[*llm.ReportedError](err); ok {
		Want{}.Check(t, []byte(reported.Body))
	} else if !errors.Is(err, llm.ErrGarbled) && !errors.Is(err, llm.ErrUnfinished) {
		t.Fatalf("a reader returned %v", err)
	}
}

// CheckWhole reads any body, and checks that what is accepted can be relayed, rendered and read again.
func (s Streams) CheckWhole(t testing.TB, body []byte) {
	t.Helper()
	answer, relay, err := s.Format.ReadWhole(body)
	if err != nil {
		CheckFault(t, err)
		return
	}
	if !json.Valid(relay) || answer[0].Kind != llm.Start || answer[len(answer)-1].Kind != llm.Finish {
		t.Fatalf("read %s and %s", Story(answer), relay)
	}
	again, _, err := s.Format.ReadWhole(s.Format.Whole(s.Call, answer))
	if err != nil || !sameText(Text(again, llm.Text), Text(answer, llm.Text)) {
		t.Fatalf("%s became %s (%v)", Story(answer), Story(again), err)
	}
	s.See(t, Write(nil, s.Format.NewWriter(s.Call), answer...))
}

// CheckRequest sends any body down both lanes. What is accepted must come out as an acceptable request, the same each time.
func CheckRequest(t testing.TB, format Format, body []byte, quirks llm.Quirk, resume string) {
	t.Helper()
	call, err := format.Parse(body)
	if _, named := errors.AsType[*llm.FieldError](err); named {
		return
	} else if err != nil {
		t.Fatalf("Parse returned %v", err)
	}
	plan := llm.Plan{Model: "target", Rules: llm.Rules{Quirks: quirks, MaxOutput: 3000}}
	if delivered, prompt, _ := strings.Cut(resume, "|"); resume != "" {
		plan.Resume = &llm.Resume{Delivered: delivered, Prompt: prompt}
	}
	relay := func() (llm.Outgoing, error) { return format.Relay(call, plan) }
	translate := func() (llm.Outgoing, error) {
		request, err := format.Neutral(call)
		if err != nil {
			return llm.Outgoing{}, err
		}
		return format.Translate(request, plan)
	}
	for _, lane := range []func() (llm.Outgoing, error){relay, translate} {
		out, err := lane()
		refusal, refused := errors.AsType[*llm.UnsupportedError](err)
		if refused && !strings.Contains(refusal.Reason, "cannot be written") {
			continue
		}
		if again, _ := lane(); err != nil || !bytes.Equal(out.Body, again.Body) {
			t.Fatalf("wrote %s and then %s (%v)", out.Body, again.Body, err)
		}
		if _, err := format.Parse(out.Body); err != nil {
			t.Fatalf("wrote %s: %v", out.Body, err)
		}
	}
}

// Decode reads a JSON object, with numbers of any size.
func Decode(text string) (object map[string]any, err error) {
	if !json.Valid([]byte(text)) {
		return nil, errors.New("not JSON")
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&object)
	return object, err
}

// Field is an object inside an object, or nil.
func Field(object map[string]any, key string) map[string]any {
	inner, _ := object[key].(map[string]any)
	return inner
}

// Index is a number inside an object, or -1.
func Index(object map[string]any, key string) int {
	number, _ := object[key].(json.Number)
	if n, err := number.Float64(); err == nil && n < 1<<50 {
		return int(n)
	}
	return -1
}

// CheckAny holds frames of any kind to the properties of Check and TakeOver.
func (s Streams) CheckAny(t testing.TB, frames []sse.Event) {
	t.Helper()
	_, _, _ = s.Check(t, frames) // a fault is a fine outcome, and Check has looked at its kind
	s.TakeOver(t, frames[:min(len(frames), 12)])
}

// Pick takes a frame for each byte of order.
func Pick(frames []sse.Event, order []byte) (picked []sse.Event) {
	for _, at := range order {
		picked = append(picked, frames[int(at)%len(frames)])
	}
	return picked
}
