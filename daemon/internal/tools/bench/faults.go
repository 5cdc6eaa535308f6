package bench

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	fake "github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/protocol/llm"
)

const (
	// habitTurns go well before the fault begins, so that Belay knows the target's habits.
	habitTurns, faultyTurns = 12, 10
	// clientLimit is when most agents give a turn up.
	clientLimit = 5 * time.Minute
)

// fault is what the first target of a route does at every call.
type fault struct {
	name  string
	step  fake.Step
	whole bool
}

var (
	edit = fake.Answer{
		Text:      "The totals skip the last row, because the loop stops one short. I will mend its bound now.",
		ToolCalls: []fake.ToolCall{{Name: "edit", Arguments: `{"path":"menu.go","old":"i < n-1","new":"i < n"}`}},
	}
	faults = []fault{
		{name: "429, `Retry-After: 60`", step: fake.Refusal{Status: 429, RetryAfter: time.Minute}},
		{name: "Out of credit", step: fake.Refusal{Status: 402, Message: "Insufficient credits."}},
		{name: "503", step: fake.Refusal{Status: 503}},
		{name: "Reset", step: fake.Reset{}},
		{name: "Cut in text", step: broken(fake.Break{At: fake.InText})},
		{name: "Cut in a tool call", step: broken(fake.Break{At: fake.InToolCall})},
		{name: "Silence of 30 s, then a cut", step: broken(fake.Break{At: fake.InText, For: 30 * time.Second})},
		{name: "Stall in text", step: broken(fake.Break{At: fake.InText, By: fake.Stall})},
		{name: "Hang", step: fake.Silence{}},
		{name: "Hang, not streamed", step: fake.Silence{}, whole: true},
	}
)

func broken(how fake.Break) fake.Answer {
	answer := edit
	answer.Break = how
	return answer
}

func failing(index, after int) string { return fmt.Sprintf("fault/%d/%d", index, after) }

func serveFaults(mux *http.ServeMux) {
	mux.Handle("/healthy/", scripted(fake.Sequence(edit)))
	for i, f := range faults {
		for _, after := range []int{habitTurns, 0} {
			mux.Handle("/"+failing(i, after)+"/", scripted(func(call *fake.Call) fake.Step {
				if call.Number <= after {
					return edit
				}
				return f.step
			}))
		}
	}
}

// faultCosts mostly waits, so every cell has a Belay of its own, and all run at once.
func (r *run) faultCosts() error {
	played := faults[:min(len(faults), r.Faults)]
	known, unknown := make([][]any, len(played)), make([][]any, len(played))
	failures := make([]error, 2*len(played))
	var cells sync.WaitGroup
	for i := range played {
		cells.Go(func() { known[i], failures[2*i] = r.faultCost(i, habitTurns) })
		cells.Go(func() { unknown[i], failures[2*i+1] = r.faultCost(i, 0) })
	}
	cells.Wait()
	if err := errors.Join(failures...); err != nil {
		return err
	}
	t := r.table("Seconds that a lasting fault of the first target costs, at the defaults and with a healthy fallback:",
		"", "known habit: first turn", "ten turns", "new target: first turn", "ten turns")
	for i, f := range played {
		t.row(f.name, known[i][0], known[i][1], unknown[i][0], unknown[i][1])
	}
	return nil
}

// faultCost times the first turn that meets a fault, and ten in a row. A healthy turn takes about a millisecond.
func (r *run) faultCost(index, after int) ([]any, error) {
	p, err := r.start(r.belay, r.behaving(failing(index, after)), r.behaving("healthy"))
	if err != nil {
		return nil, err
	}
	defer p.stop()
	var first, all time.Duration
	for turn := range after + faultyTurns {
		took, err := r.timeTurn(p, faults[index].whole)
		if errors.Is(err, context.DeadlineExceeded) && turn == after {
			return []any{fmt.Sprint("over ", clientLimit.Seconds()), ""}, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%s, turn %d: %w", faults[index].name, turn+1, err)
		}
		if turn == after {
			first = took
		}
		if turn >= after {
			all += took
		}
	}
	return []any{fmt.Sprintf("%.1f", first.Seconds()), fmt.Sprintf("%.1f", all.Seconds())}, nil
}

func (r *run) timeTurn(p *process, whole bool) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(r.ctx, clientLimit)
	defer cancel()
	agent := fake.Client{URL: p.origin, Token: token, Transport: p.client.Transport}
	ask := fake.Ask("Mend the totals.", fake.Tool{Name: "edit"})
	began := time.Now()
	got, err := agent.Send(ctx, fake.Request{Protocol: llm.Chat, Model: "coding", Conversation: ask, Whole: whole})
	if err == nil && (got.Text != edit.Text || !fake.SameCalls(got.ToolCalls, edit.ToolCalls)) {
		err = fmt.Errorf("the answer is %q, with the calls %v", got.Text, got.ToolCalls)
	}
	return time.Since(began), err
}
