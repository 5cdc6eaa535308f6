package demo

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/protocol/rpc"
)

func play(ctx context.Context, scenes []scene, progress narrator, onEvent func(rpc.Event)) (rpc.DemoResult, error) {
	return (&stage{onEvent: onEvent}).play(ctx, scenes, progress)
}

// private gives the test a temporary folder of its own, and checks that it is left empty.
func private(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{"TMPDIR", "TMP", "BELAY_HOME"} {
		t.Setenv(name, folder)
	}
	t.Cleanup(func() {
		if left, _ := os.ReadDir(folder); len(left) > 0 {
			t.Errorf("the demo left %v behind", left)
		}
	})
}

func TestEverySceneMeetsItsFaultAndEndsWhole(t *testing.T) {
	private(t)
	var out strings.Builder
	var mu sync.Mutex
	var story []string
	screen := NewScreen(&out)
	result, err := play(t.Context(), scenes(), screen.Progress, func(event rpc.Event) {
		screen.Event(event)
		mu.Lock()
		defer mu.Unlock()
		if !event.Demo {
			t.Errorf("unmarked: %+v", event)
		}
		switch {
		case event.Type == rpc.EventDone:
			story = append(story, event.Target+";")
		case event.Type == rpc.EventRepaired:
			story = append(story, "repaired")
		case event.Type == rpc.EventAttempt && event.Class != "" && event.Attempt == 1:
			story = append(story, event.Class)
		}
	})
	if err != nil || result != (rpc.DemoResult{Requests: 6, Intact: 6}) {
		t.Fatalf("%+v, %v\n%s", result, err, &out)
	}
	want := "overloaded acme/large; rate_limit acme/large; rate_limit globex/pro; " +
		"stream_cut acme/large; stream_cut globex/pro; repaired acme/large;"
	if got := strings.Join(story, " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if shown := out.String(); strings.Count(shown, "> edit {") != 1 ||
		strings.Count(shown, "switching to globex/pro") != 2 ||
		strings.Count(shown, "> shell {") != 1 || strings.Contains(shown, "<tool_call>") ||
		strings.Contains(shown, "\x1b") {
		t.Errorf("the screen shows:\n%s", shown)
	}
}

func TestAWrongAnswerIsNotCounted(t *testing.T) {
	private(t)
	var wrong []scene
	for _, step := range []fakeprovider.Step{
		fakeprovider.Answer{Text: "Right.Right."},
		fakeprovider.Answer{Text: "Right.", ToolCalls: []fakeprovider.ToolCall{{Name: editTool}}},
		fakeprovider.Refusal{Status: 400},
	} {
		wrong = append(wrong, scene{route: routeAlone, answer: fakeprovider.Answer{Text: "Right."}, first: step})
	}
	result, err := play(t.Context(), wrong, func(rpc.ProgressValue) {}, func(rpc.Event) {})
	if err != nil || result != (rpc.DemoResult{Requests: 3}) {
		t.Errorf("%+v, %v", result, err)
	}
}

func TestCancellingEndsTheDemoInMidWait(t *testing.T) {
	private(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result, err := play(ctx, scenes()[1:], func(rpc.ProgressValue) {}, func(event rpc.Event) {
		if event.Type == rpc.EventRetrying {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) || result.Requests != 0 {
		t.Errorf("%+v, %v", result, err)
	}
}
