package engine

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/belay-llm/belay/protocol/rpc"
)

// longestTrickle is how long bytes that never add up to an event keep a stream
// alive, unless the idle time-out is longer. Each of them starts that time-out anew.
const longestTrickle = 30 * time.Minute

// watchdog ends an attempt whose provider is silent for too long. Only the attempt's goroutine calls it.
type watchdog struct {
	cancel context.CancelFunc
	timer  *time.Timer
	idle   time.Duration
	// limit is the time-out that is running, and awaited what it waits for.
	limit   time.Duration
	awaited string
	due     time.Time
	expired atomic.Bool
	// trickleEnds is zero if an event has come since the latest wait.
	trickleEnds time.Time
}

func watch(
	ctx context.Context,
	timeouts rpc.Timeouts,
	slowness time.Duration,
	stream bool,
) (context.Context, *watchdog) {
	scaled := func(limit rpc.Duration) time.Duration { return min(time.Duration(limit), 24*time.Hour) * slowness }
	w := &watchdog{idle: scaled(timeouts.Idle), limit: scaled(timeouts.Request), awaited: "answer"}
	if stream {
		w.limit, w.awaited = scaled(timeouts.FirstOutput), "output"
	}
	ctx, w.cancel = context.WithCancel(ctx)
	w.due = time.Now().Add(w.limit)
	w.timer = time.AfterFunc(w.limit, func() {
		w.expired.Store(true)
		w.cancel()
	})
	return ctx, w
}

// awaitMore allows the idle time, from now.
func (w *watchdog) awaitMore() {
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

func (w *watchdog) sawEvent() { w.trickleEnds = time.Time{} }

// within allows a short time, from now, for the rest of the response.
func (w *watchdog) within(limit time.Duration) {
	w.limit, w.awaited = min(limit, w.idle), "end to its message"
	w.due = time.Now().Add(w.limit)
	w.timer.Reset(w.limit)
}

func (w *watchdog) pause() { w.timer.Stop() }

func (w *watchdog) stop() {
	w.timer.Stop()
	w.cancel()
}

// verdict describes the time-out, or is "" if there was none.
func (w *watchdog) verdict(host string) string {
	if !w.expired.Load() {
		return ""
	}
	return fmt.Sprintf("%s timed out: it sent no %s within %s.", host, w.awaited, w.limit)
}
