package display

import (
	"strings"
	"testing"
	"time"

	"github.com/belay-llm/belay/protocol/rpc"
)

// logOf is the sentences that a log shows for one session's events.
func logOf(events ...rpc.Event) string {
	var log Log
	var text strings.Builder
	for _, event := range events {
		event.Time, event.Session, event.SessionName = noon, "s1", "Codex in api"
		text.WriteString(log.Entry(event))
	}
	lines := strings.Split(strings.TrimSpace(text.String()+log.Rest()), "\n")[1:]
	for i := range lines {
		lines[i] = lines[i][len("12:00:00  ")+requestWidth+2:]
	}
	return strings.Join(lines, "\n")
}

func TestALimitTakesOneLineAndANoteIsSaidOnce(t *testing.T) {
	limit := rpc.Event{Request: "r1", Target: "a/m", Class: "rate_limit", Status: 429, Message: "Slow down."}
	attempt, failover := limit, limit
	attempt.Type, attempt.WaitMs, attempt.ProviderRequestID = rpc.EventAttempt, 60_000, "req_1"
	failover.Type, failover.Next = rpc.EventFailover, "b/m"
	answer := func(request string) rpc.Event {
		usage := &rpc.Usage{Input: 9, Output: 2, Cost: new(0.5)}
		return rpc.Event{
			Type:    rpc.EventAttempt,
			Request: request,
			Target:  "b/m",
			Usage:   usage,
			Notes:   []string{"dropped top_k"},
		}
	}
	got := logOf(
		rpc.Event{Type: rpc.EventCalling, Request: "r1"},
		attempt,
		rpc.Event{Type: rpc.EventBreaker, Target: "a/m", State: rpc.StateCooling},
		failover,
		answer("r1"),
		rpc.Event{Type: rpc.EventDone, Request: "r1", Target: "b/m", Rescued: true},
		answer("r2"),
		rpc.Event{Type: rpc.EventRepaired, Request: "r2", Target: "b/m", Message: "A call was written as text."},
		rpc.Event{Type: rpc.EventDone, Request: "r2", Target: "b/m"},
	)
	same(
		t,
		got,
		`[Codex in api] a/m is rate limited (429); switching to b/m: Slow down. (resets at 12:01:00, request id req_1)
Rescued: b/m answered; it read 9 tokens and wrote 2 ($0.50); dropped top_k
[Codex in api] Mended for b/m: A call was written as text.
b/m answered; it read 9 tokens and wrote 2 ($0.50)`,
	)
}

func TestNoAttemptIsLostToTheDigest(t *testing.T) {
	got := logOf(
		rpc.Event{Type: rpc.EventAttempt, Request: "r1", Target: "b/m", Attempt: 2, Class: "server"},
		rpc.Event{Type: rpc.EventFailed, Request: "r1", Target: "a/m", Class: "quota", Until: noon.Add(3 * time.Hour)},
		rpc.Event{Type: rpc.EventWaiting, Request: "r2", Target: "a/m", Class: "quota", Until: noon.Add(3 * time.Hour)},
		rpc.Event{Type: rpc.EventAttempt, Request: "r2", Target: "a/m", Attempt: 1, Class: "network"},
	)
	same(t, got, `[Codex in api] Attempt 2: b/m had a server error
Failed: a/m is out of quota (resets at 15:00)
[Codex in api] Waiting until 15:00 for a/m, which is out of quota
Attempt 1: a/m could not be reached`)
}
