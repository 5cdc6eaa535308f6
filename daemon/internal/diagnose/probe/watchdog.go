package probe

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/belay-llm/belay/protocol/rpc"
)

// usualLimit is ample for a few tokens from a hosted model. Nobody should wait
// out the minutes that a real request is allowed for a diagnosis.
const usualLimit = time.Minute

// watchdog times a call as the engine would, and is the reader of its body.
type watchdog struct {
	body   io.Reader
	cancel context.CancelCauseFunc
	// limit is for the first output, or for all of a call that is not streamed.
	limit, idle time.Duration
	// stall is nil until output has begun.
	deadline, stall *time.Timer
}

func (e Endpoint) watch(q Question, cancel context.CancelCauseFunc) *watchdog {
	own, usual := e.provider.Timeouts, rpc.Defaults().Timeouts
	w := &watchdog{cancel: cancel, limit: usualLimit, idle: cmp.Or(time.Duration(own.Idle), usualLimit)}
	// A local model may first have to be loaded.
	slow := own.FirstOutput > usual.FirstOutput || e.provider.Preset.Local
	switch {
	case !q.stream && own.Request != usual.Request:
		w.limit = time.Duration(own.Request)
	case slow, q.stream && own.FirstOutput != usual.FirstOutput:
		w.limit = time.Duration(own.FirstOutput)
	}
	w.deadline = w.after(w.limit, "no output came within ")
	return w
}

func (w *watchdog) after(wait time.Duration, complaint string) *time.Timer {
	return time.AfterFunc(wait, func() { w.cancel(timedOut(complaint + wait.String())) })
}

func (w *watchdog) outputBegan() {
	if w.stall == nil {
		w.deadline.Stop()
		w.deadline = w.after(max(w.limit, usualLimit), "a short answer had not ended after ")
		w.stall = w.after(w.idle, "the stream went silent for ")
	}
}

func (w *watchdog) Read(p []byte) (int, error) {
	n, err := w.body.Read(p)
	if w.stall != nil {
		w.stall.Reset(w.idle)
	}
	return n, err
}

func (w *watchdog) stop() {
	w.deadline.Stop()
	if w.stall != nil {
		w.stall.Stop()
	}
}
