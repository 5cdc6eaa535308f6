package engine

import (
	"time"

	"github.com/belay-llm/belay/daemon/internal/health"
	"github.com/belay-llm/belay/policy"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

// news is what has been announced, so that each decision makes one event.
type news struct {
	// heading is the target that the request was last said to be going to.
	heading *target
	// fresh is a failure whose consequence has not been announced.
	fresh *llm.Failure
	// told is set once the current wait, which ends at readyAt, has been announced.
	told    bool
	readyAt time.Time
	broken  bool
	// records holds each failure's form for the journal.
	records map[*llm.Failure]*llm.Failure
	blamed  *target
}

func (t *turn) event(kind rpc.EventType, target string, failure *llm.Failure) rpc.Event {
	event := rpc.Event{
		Type: kind, Time: time.Now(), Request: t.ID, Session: t.Session, Route: t.Route.Name,
		Target: target, Attempt: t.served.Attempts,
	}
	if record := t.news.records[failure]; record != nil {
		failure = record
	}
	if failure != nil {
		event.Class, event.Status, event.Message, event.ProviderRequestID = string(
			failure.Class,
		), failure.Status, failure.Message, failure.RequestID
	}
	return event
}

func milliseconds(d time.Duration) int64 { return (max(d, 0) + time.Millisecond - 1).Milliseconds() }

func (t *turn) announceStart() {
	event := t.event(rpc.EventStarted, "", nil)
	event.Client, event.Protocol = t.Client, string(t.Call.Protocol)
	t.engine.Publish(event)
}

func (t *turn) announceChoice(next *target, choice policy.Choice) {
	n := &t.news
	wait := time.Until(choice.ReadyAt)
	waiting := wait > 0 || choice.ReadyAt.IsZero()
	if next == n.heading && n.fresh == nil && (!waiting || (n.told && choice.ReadyAt.Sub(n.readyAt).Abs() < time.Second)) {
		return
	}
	kind, cause := rpc.EventWaiting, n.fresh
	if cause == nil {
		cause = t.latestFailure(n.heading)
	}
	if next != n.heading {
		kind = rpc.EventFailover
	} else if n.fresh != nil {
		kind = rpc.EventRetrying
	}
	event := t.event(kind, n.heading.Name, cause)
	event.Next = next.Name
	if !choice.ReadyAt.IsZero() {
		event.WaitMs = milliseconds(wait)
	}
	if kind == rpc.EventWaiting && n.heading.failure == nil && n.heading.view.Last == nil {
		event.Status, event.Message = 0, "Waiting for a turn within its limits."
	}
	n.heading, n.fresh, n.told, n.readyAt = next, nil, waiting, choice.ReadyAt
	t.showStatus(next, waiting, choice.ReadyAt, event.Class)
	t.engine.Publish(event)
}

func (t *turn) announceCall(target *target) {
	t.news.told = false
	t.showStatus(target, false, time.Time{}, "")
	event := t.event(rpc.EventCalling, target.Name, nil)
	event.Fallback = target.fallback
	t.engine.Publish(event)
}

func (t *turn) announceOutput(target *target) {
	if t.news.broken {
		t.news.broken = false
		event := t.event(rpc.EventRecovered, target.Name, nil)
		event.Delivered = t.out.delivered()
		t.engine.Publish(event)
	}
}

// announceAttempt also gives outcome the failure in the form that may be shared.
func (t *turn) announceAttempt(a *attempt, notes []string, outcome *health.Outcome) {
	var proof *rpc.Evidence
	if a.failure != nil {
		outcome.Failure, proof = a.record()
		if t.news.records == nil {
			t.news.records = map[*llm.Failure]*llm.Failure{}
		}
		t.news.records[a.failure], t.news.fresh = outcome.Failure, a.failure
	}
	t.news.broken = t.news.broken || (a.output && !a.answered)

	event := t.event(rpc.EventAttempt, a.target.Name, a.failure)
	event.Protocol, event.Usage, event.Notes, event.Evidence = string(a.target.protocol), a.usage, notes, proof
	event.DurationMs, event.Delivered = milliseconds(time.Since(a.began)), t.out.delivered()
	event.Stopped = !a.answered && a.failure == nil
	if a.output {
		event.FirstOutputMs = max(1, milliseconds(a.firstOutput))
	}
	if a.failure != nil {
		event.WaitMs = milliseconds(a.failure.Wait)
	} else if a.response != nil {
		event.Status, event.ProviderRequestID = a.response.StatusCode, t.served.ProviderRequestID
	}
	t.engine.Publish(event)
}

func (t *turn) announceEnd(reply *Reply) {
	var event rpc.Event
	switch {
	case reply.Failure == nil:
		event = t.event(rpc.EventDone, reply.Target, nil)
		event.Fallback, event.ProviderRequestID = t.news.heading.fallback, reply.ProviderRequestID
		event.Rescued = t.failed || event.Fallback
	case t.news.blamed == nil:
		event = t.event(rpc.EventCancelled, reply.Target, nil)
	default:
		event = t.event(rpc.EventFailed, reply.Target, reply.Failure)
		event.Advice = reply.Advice
	}
	event.DurationMs, event.Delivered = milliseconds(time.Since(t.began)), t.out.delivered()
	t.engine.Publish(event)
}
