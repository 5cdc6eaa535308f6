// Package demo plays faults on simulated providers, behind the real gateway of
// a private daemon. It needs no key, and touches none of the user's state.
package demo

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/belay-llm/belay/daemon/internal/display"
	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/protocol/rpc"
)

// tempo slows the demo down to the speed of reading.
type tempo struct {
	// beat is the pause between scenes, latency a provider's time to respond, and pace its time for each piece.
	beat, latency, pace time.Duration
}

// Run plays every scene. It narrates through progress, and marks the events that it passes on as the demo's.
func Run(ctx context.Context, progress func(rpc.ProgressValue), onEvent func(rpc.Event)) (rpc.DemoResult, error) {
	return play(
		ctx,
		scenes(),
		tempo{beat: 500 * time.Millisecond, latency: 150 * time.Millisecond, pace: 35 * time.Millisecond},
		progress,
		onEvent,
	)
}

func play(
	ctx context.Context,
	scenes []scene,
	tempo tempo,
	progress func(rpc.ProgressValue),
	onEvent func(rpc.Event),
) (result rpc.DemoResult, err error) {
	stage, err := newStage(ctx, tempo, onEvent)
	if err != nil {
		return result, fmt.Errorf("setting the demo up: %w", err)
	}
	defer stage.close()
	for i, scene := range scenes {
		select {
		case <-time.After(tempo.beat):
		case <-ctx.Done():
			return result, ctx.Err()
		}
		progress(rpc.ProgressValue{Step: fmt.Sprintf("%d/%d %s", i+1, len(scenes), scene.narration)})
		message, err := stage.perform(ctx, scene, func(text string) { progress(rpc.ProgressValue{Text: text}) })
		if ctx.Err() != nil {
			return result, ctx.Err()
		}
		for _, call := range message.ToolCalls {
			progress(rpc.ProgressValue{ToolCall: &rpc.ToolCall{ID: call.ID, Name: call.Name, Arguments: call.Arguments}})
		}
		check := judge(scene, message, err, stage.calls())
		progress(rpc.ProgressValue{Check: &check})
		if result.Requests++; check.Status == rpc.CheckOK {
			result.Intact++
		}
	}
	return result, nil
}

// judge compares what the agent got with what the model meant to say.
func judge(scene scene, got *fakeprovider.Message, err error, calls int) rpc.Check {
	check := rpc.Check{Target: scene.route, Name: "answer", Status: rpc.CheckFail}
	sameCall := func(a, b fakeprovider.ToolCall) bool { return a.Name == b.Name && a.Arguments == b.Arguments }
	switch {
	case err != nil:
		check.Detail = "The request failed: " + err.Error()
	case got.Text != scene.answer.Text:
		check.Detail = fmt.Sprintf("The agent got %q instead of %q.", got.Text, scene.answer.Text)
	case !slices.EqualFunc(got.ToolCalls, scene.answer.ToolCalls, sameCall):
		check.Detail = fmt.Sprintf("The agent got the tool calls %v instead of %v.", got.ToolCalls, scene.answer.ToolCalls)
	case len(got.ToolCalls) > 0:
		check.Status, check.Detail = rpc.CheckOK, "One whole answer and one whole tool call, from "+display.Plural(
			calls,
			"provider call",
		)+"."
	default:
		check.Status, check.Detail = rpc.CheckOK, "One whole answer, from "+display.Plural(calls, "provider call")+"."
	}
	return check
}
