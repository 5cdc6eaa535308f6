package engine

import (
	"time"

	"github.com/belay-llm/belay/protocol/llm"
)

// accept passes the events of one frame, or of a whole body, toward the client.
func (a *attempt) accept(events []llm.Event) error {
	r := a.request
	if !a.reader.Streamed {
		r.out.rebuild()
	}
	if a.target.protocol == llm.Gemini {
		events = a.continuation.join(events)
	}
	a.meter.count(events)
	if a.stopper != nil {
		events = a.stopper.Filter(events)
	}
	for i := range events {
		switch event := &events[i]; event.Kind {
		case llm.Start:
			a.answerID = event.ID
		case llm.ToolDone:
			r.engine.signatures.Remember(event.Call.ID, event.Call.ThoughtSignature)
			if a.target.restore != nil {
				event.Call = a.target.restore(event.Call)
			}
		}
	}
	progress, err := r.out.accept(events)
	if progress.Output && !a.output {
		a.output, a.firstOutput = true, time.Since(a.began)
		a.permit.Output()
		r.publishOutput(a.target)
	}
	return err
}

// finish ends the client's answer. One body goes on as it came, if the client can take it so.
func (a *attempt) finish() {
	a.body = a.reader.Whole
	if a.reader.Streamed || a.request.Call.Stream || a.target.translated != nil {
		a.body = a.request.out.finish()
	}
}
