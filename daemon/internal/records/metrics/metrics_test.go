package metrics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/belay-llm/belay/protocol/rpc"
)

func scrape(t *testing.T, m *Metrics) string {
	t.Helper()
	reply := httptest.NewRecorder()
	m.Handler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if reply.Code != http.StatusOK {
		t.Fatalf("%d: %s", reply.Code, reply.Body)
	}
	return reply.Body.String()
}

func TestARescuedRequestIsCounted(t *testing.T) {
	m := New(func() []rpc.TargetStatus { return []rpc.TargetStatus{{Target: "a/m", State: rpc.StateOpen, Queued: 2}} })
	for _, event := range []rpc.Event{
		{Type: rpc.EventWaiting, Target: "a/m"},
		{Type: rpc.EventAttempt, Target: "a/m", Class: "stream_cut", FirstOutputMs: 300, Usage: &rpc.Usage{Input: 9, Output: -1, Estimated: true, Cost: new(0.5)}},
		{Type: rpc.EventRetrying, Target: "a/m", Class: "stream_cut", WaitMs: 1500},
		{Type: rpc.EventAttempt, Target: "a/m", Class: "rate_limit"},
		{Type: rpc.EventFailover, Target: "a/m", Class: "rate_limit", Next: "b/m"},
		{Type: rpc.EventAttempt, Target: "a/m", Stopped: true, Usage: &rpc.Usage{Output: 3, Estimated: true, Cost: new(0.25)}},
		{Type: rpc.EventRecovered, Target: "b/m"},
		{Type: rpc.EventAttempt, Target: "b/m", Usage: &rpc.Usage{CacheRead: 7}},
		{Type: rpc.EventDone, Route: "coding", Target: "b/m", Rescued: true},
		{Type: rpc.EventDone, Route: "coding", Demo: true},
	} {
		m.Record(event)
	}
	page := scrape(t, m)
	for _, want := range []string{
		`belay_requests_total{outcome="done",route="coding"} 1`,
		`belay_rescued_requests_total{route="coding"} 1`,
		`belay_attempts_total{class="rate_limit",target="a/m"} 1`,
		`belay_attempts_total{class="ok",target="b/m"} 1`,
		`belay_attempts_total{class="stopped",target="a/m"} 1`,
		`belay_spend_dollars_total{estimated="true",outcome="stopped",target="a/m"} 0.25`,
		`belay_retries_total{class="stream_cut",target="a/m"} 1`,
		`belay_failovers_total{class="rate_limit",target="a/m"} 1`,
		`belay_recoveries_total{target="b/m"} 1`,
		`belay_waits_total{class="none",target="a/m"} 1`,
		`belay_wait_seconds_total{class="stream_cut",target="a/m"} 1.5`,
		`belay_first_output_seconds_bucket{target="a/m",le="0.25"} 0`,
		`belay_first_output_seconds_bucket{target="a/m",le="0.5"} 1`,
		`belay_tokens_total{estimated="true",kind="input",outcome="failed",target="a/m"} 9`,
		`belay_tokens_total{estimated="false",kind="cache_read",outcome="ok",target="b/m"} 7`,
		`belay_spend_dollars_total{estimated="true",outcome="failed",target="a/m"} 0.5`,
		`belay_unpriced_attempts_total{target="b/m"} 1`,
		`belay_target_state{state="open",target="a/m"} 1`,
		`belay_target_state{state="ready",target="a/m"} 0`,
		`belay_target_queued_calls{target="a/m"} 2`,
	} {
		if !strings.Contains(page, want+"\n") {
			t.Errorf("missing: %s", want)
		}
	}
	if strings.Contains(page, `belay_spend_dollars_total{estimated="false"`) {
		t.Error("an unknown price is shown as spend")
	}
}

func TestLabelsAreBounded(t *testing.T) {
	names := []string{"bad\xff", strings.Repeat("x", 5000)}
	for i := range 3 * labelLimit {
		names = append(names, fmt.Sprint("p/\"\n", i))
	}
	var targets []rpc.TargetStatus
	m := New(func() []rpc.TargetStatus { return targets })
	for _, name := range names {
		targets = append(targets, rpc.TargetStatus{Target: name, State: rpc.StateReady})
		m.Record(rpc.Event{Type: rpc.EventAttempt, Target: name})
		m.Record(rpc.Event{Type: rpc.EventFailed, Route: name})
	}
	page := scrape(t, m)
	for _, family := range []string{"attempts_total", "requests_total", "target_running_calls"} {
		if got := strings.Count(page, "\nbelay_"+family+"{"); got != labelLimit+1 {
			t.Errorf("%s has %d series", family, got)
		}
	}
	want := fmt.Sprintf(`belay_attempts_total{class="ok",target="other"} %d`, len(names)-labelLimit)
	if !strings.Contains(
		page,
		want,
	) {
		t.Errorf("missing: %s", want)
	}
}
