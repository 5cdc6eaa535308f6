package responses_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/belay-llm/belay/protocol/internal/wiretest"
	"github.com/belay-llm/belay/protocol/llm"
)

const (
	commentary = `{"id":"msg_1","type":"message","role":"assistant","phase":"commentary",` +
		`"content":[{"type":"output_text","text":"Looking."}]}`
	finalAnswer = `{"id":"msg_2","type":"message","role":"assistant","phase":"final_answer",` +
		`"content":[{"type":"output_text","text":"Found."}]}`
	timeReminder = `{"id":"ctr_1","type":"current_time_reminder","current_time":"2026-12-27T07:00:00Z"}`
)

func neutralOf(t *testing.T, body string) *llm.Request {
	t.Helper()
	neutral, err := format.Neutral(wiretest.Parse(t, format, body))
	if err != nil {
		t.Fatal(err)
	}
	return neutral
}

func TestCommentaryAndTheFinalAnswerStayApart(t *testing.T) {
	answer, _, _ := format.ReadWhole([]byte(`{"output":[` + commentary + "," + finalAnswer + `]}`))
	if text := wiretest.Text(answer, llm.Text); text != "Looking.\n\nFound." {
		t.Errorf("other protocols get %q", text)
	}
	want{"output.#.phase": `["commentary","final_answer"]`, "output.#.content.0.text": `["Looking.","Found."]`}.
		Check(t, format.Whole(wiretest.Parse(t, format, request(hello)), answer))
	history := wiretest.Outline(neutralOf(t, request(hello+","+commentary+","+finalAnswer)).Messages)
	if history != "user:hi assistant:Looking.+\n\nFound." {
		t.Errorf("the history is %q", history)
	}
}

func TestATranslatedHistoryGetsItsPhasesBack(t *testing.T) {
	step := wiretest.Say(llm.Assistant, "Looking.")
	step.Parts = append(step.Parts, wiretest.Call("c", "f", "{}").Parts...)
	request := &llm.Request{Messages: []llm.Message{
		wiretest.Say(llm.User, "go"), step, wiretest.Result("c"), wiretest.Say(llm.Assistant, "Found."),
		wiretest.Say(llm.User, "more"), wiretest.Say(llm.Assistant, "A prefill"),
	}}
	out, _ := format.Translate(request, llm.Plan{Model: "m"})
	want{"input.#.phase": `["commentary","final_answer"]`, "input.1.phase": `"commentary"`}.Check(t, out.Body)
	out, _ = format.Translate(request, llm.Plan{Model: "m", Rules: llm.Rules{Drop: []string{"phase"}}})
	want{"input.#.phase": `[]`}.Check(t, out.Body)
}

func TestTheClockRulesNoProtocolOutAndHoldsNoTextBack(t *testing.T) {
	const deadline = `{"id":"rd_1","type":"reasoning_deadline","deadline":"2026-12-28T07:00:00Z"}`
	neutral := neutralOf(t, request(hello+","+deadline+","+timeReminder, `"tools":[{"type":"clock"}]`))
	if history := wiretest.Outline(
		neutral.Messages,
	); history != "user:hi system:The current time is 2026-12-27T07:00:00Z." {
		t.Errorf("the history is %q", history)
	}
	const call, output = `{"type":"clock_call","call_id":"c"}`, `{"type":"clock_call_output","call_id":"c","output":"noon"}`
	if history := wiretest.Outline(
		neutralOf(t, request(call+","+output)).Messages,
	); history != "system:The current time is noon." {
		t.Errorf("the history is %q", history)
	}
	frames := wiretest.Frames(opened + done(0, timeReminder) + done(1, call) + done(2, output) + done(3, finalAnswer))
	events, _ := wiretest.Read(format.NewReader(nil), frames)
	if story := wiretest.Story(wiretest.Live(events)); story != "Found." {
		t.Errorf("the client has %q", story)
	}
}

func TestADeadlineThatTheClientSetIsNoFailure(t *testing.T) {
	body := []byte(`{"status":"incomplete","incomplete_details":{"reason":"reasoning_deadline_exceeded"},"output":[]}`)
	answer, relayed, err := format.ReadWhole(body)
	if err != nil || wiretest.Story(answer) != "paused" {
		t.Fatalf("read %s (%v)", wiretest.Story(answer), err)
	}
	want{"incomplete_details.reason": `"reasoning_deadline_exceeded"`}.Check(t, relayed)
}

func TestPersistentReasoningGoesOnlyToTheModelThatWasNamed(t *testing.T) {
	body := request(hello, `"reasoning":{"effort":"disabled"}`)
	if neutral := neutralOf(
		t,
		body,
	); neutral.Effort != "" ||
		!slices.Contains(neutral.Notes, "dropped persistent reasoning") {
		t.Errorf("the effort is %q, with the notes %q", neutral.Effort, neutral.Notes)
	}
	for model, effort := range map[string]string{"m": `"disabled"`, "other": ""} {
		plan := llm.Plan{Model: model, Rules: llm.Rules{Efforts: []llm.Effort{"none", "medium", "high"}}}
		out, _ := format.Relay(wiretest.Parse(t, format, body), plan)
		want{"reasoning.effort": effort}.Check(t, out.Body)
	}
}

func TestReferencesAreResolvedOrRefusedWithTheRemedy(t *testing.T) {
	items := map[string]string{
		"msg_1": commentary,
		"huge":  `{"role":"user","content":"` + strings.Repeat("a", 1<<20) + `"}`,
	}
	resolve := func(input string) (*llm.Call, error) {
		return format.Resolve(wiretest.Parse(t, format, request(input)), func(id string) string { return items[id] })
	}
	call, _ := resolve(`{"id":"msg_1"},{"type":"item_reference","id":"msg_stored"}`)
	out, _ := format.Relay(call, llm.Plan{Model: "m"})
	want{"input.0": commentary, "input.1.id": `"msg_stored"`}.Check(t, out.Body)

	_, translating := format.Neutral(call)
	call, _ = resolve(`{"type":"item_reference","id":"msg_belay_1"}`)
	_, relaying := format.Relay(call, llm.Plan{Model: "m"})
	for _, err := range []error{translating, relaying} {
		if err == nil || !strings.Contains(err.Error(), "store: false") {
			t.Errorf("a forgotten item gave %v", err)
		}
	}
	if _, err := resolve(strings.Repeat(`{"id":"huge"},`, 64) + hello); err == nil {
		t.Error("references grew past the limit on a request")
	}
}
