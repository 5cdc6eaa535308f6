package reply

import (
	"context"
	"fmt"
	"time"
)

// longestTrickle is how long bytes that never add up to an event keep a stream
// alive, unless the idle time-out is longer. Each of them starts that time-out anew.
const longestTrickle = 30 * time.Minute

// Timeouts are how long one call may be silent.
type Timeouts struct {
	// First runs until the first output. Idle runs after that, and anew with every byte.
	// Without Idle, First runs until the end.
	First, Idle time.Duration
}

// Watchdog ends a call whose provider is silent for too long. Only the call's goroutine uses it.
type Watchdog struct {
	host   string
	idle   time.Duration
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	// limit is the time-out that is running, and awaited what it waits for.
	limit   time.Duration
	awaited string
	due     time.Time
	// trickleEnds is zero if an event has come since the latest wait.
	trickleEnds time.Time
}

// Watch starts a call's time-outs. The call is to be made with the context that it returns.
func Watch(ctx context.Context, host string, timeouts Timeouts) (context.Context, *Watchdog) {
	w := &Watchdog{host: host, idle: timeouts.Idle, limit: timeouts.First, awaited: "output"}
	if timeouts.Idle == 0 {
		w.awaited = "answer"
	}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.due = time.Now().Add(w.limit)
	w.timer = time.AfterFunc(w.limit, func() { w.cancel(errTimedOut) })
	return w.ctx, w
}

// Stop ends the call, and returns when its latest time-out was due.
func (w *Watchdog) Stop() time.Time {
	w.timer.Stop()
	w.cancel(nil)
	return w.due
}

// awaitMore allows the idle time, from now.
func (w *Watchdog) awaitMore() {
	now, trickle := time.Now(), max(longestTrickle, w.idle)
	if w.trickleEnds.IsZero() {
		w.trickleEnds = now.Add(trickle)
	}
	w.limit, w.awaited, w.due = w.idle, "further output", now.Add(w.idle)
	if w.trickleEnds.Before(w.due) {
		w.limit, w.awaited, w.due = trickle, "whole event", w.trickleEnds
	}
	w.timer.Reset(w.due.Sub(now))
}

// within allows a short time, from now, for the rest of the response.
func (w *Watchdog) within(limit time.Duration) {
	if w.idle > 0 {
		limit = min(limit, w.idle)
	}
	w.limit, w.awaited, w.due = limit, "end to its message", time.Now().Add(limit)
	w.timer.Reset(limit)
}

func (w *Watchdog) complaint() string {
	return fmt.Sprintf("%s timed out: it sent no %s within %s.", w.host, w.awaited, w.limit)
}
