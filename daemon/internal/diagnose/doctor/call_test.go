package doctor

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

func TestARefusedCallIsNotRetried(t *testing.T) {
	for _, test := range []struct {
		step  fakeprovider.Step
		words []string
	}{
		{fakeprovider.Refusal{Status: 529, Message: "Overloaded"}, []string{"Overloaded", "request req_", "https://status.claude.com"}},
		{fakeprovider.Refusal{Status: 429, RetryAfter: 30 * time.Second}, []string{"rate limit", "retry after 30"}},
		{fakeprovider.Refusal{Status: 402, Message: "Insufficient Balance"}, []string{"quota", "credit"}},
		{fakeprovider.Refusal{Status: 500, Message: "\x1b[2Jbad\nkey " + dummyKey}, []string{"sk-d…cdef"}},
		{fakeprovider.Reply{Status: 403, Header: http.Header{"Server": {"cloudflare"}}, Body: "<html>Blocked</html>"}, []string{"cloudflare", "firewall"}},
		{fakeprovider.Reply{Body: `{"error":{"message":"upstream is overloaded","code":503}}`}, []string{"upstream is overloaded"}},
		{fakeprovider.Reset{}, []string{"broke"}},
	} {
		provider := failingAt(1, test.step)
		serving(t, provider).calling("anthropic", "coder").examine().fails("call", test.words...)
		if provider.Count() != 1 {
			t.Errorf("%v: %d calls", test.words, provider.Count())
		}
	}
	serving(t, failingAt(1, fakeprovider.Silence{})).
		with("timeouts", object{"request": "100ms"}).
		examine().
		fails("call", "within 100ms", "timeouts")
}

func TestARefusalThatBelayRepairsIsOnlyAWarning(t *testing.T) {
	provider := &fakeprovider.Provider{Script: func(call *fakeprovider.Call) fakeprovider.Step {
		if call.Get("max_tokens").Exists() {
			return fakeprovider.Refusal{
				Status:  400,
				Code:    "unsupported_parameter",
				Message: "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
			}
		}
		return obliging(call)
	}}
	serving(t, provider).examine().warns("call", "repairs").has("stream", rpc.CheckOK).has("tools", rpc.CheckOK)
}

func TestBrokenStreams(t *testing.T) {
	breaking := func(by fakeprovider.Means) *fakeprovider.Provider {
		return failingAt(
			2,
			fakeprovider.Answer{
				Text:  "1 2 3 4 5 6 7 8 9 10 11 12 13 14",
				Piece: 3,
				Break: fakeprovider.Break{At: fakeprovider.InText, By: by},
			},
		)
	}
	for _, protocol := range protocols {
		for by, words := range map[fakeprovider.Means]string{
			fakeprovider.Cut: "was cut", fakeprovider.CleanEnd: "was cut", fakeprovider.ErrorEvent: "status 200", fakeprovider.Garbage: "garbled",
		} {
			serving(t, breaking(by)).with("protocol", protocol).examine().has("call", rpc.CheckOK).fails("stream", words)
		}
	}
	serving(t, breaking(fakeprovider.Stall)).
		with("timeouts", object{"idle": "100ms"}).
		examine().
		fails("stream", "no further output within 100ms")
}

func TestTheTimeOutForFirstOutputEndsWithIt(t *testing.T) {
	t.Parallel()
	impatient := object{"firstOutput": "2s"}
	serving(t, failingAt(2, fakeprovider.Silence{})).
		with("timeouts", impatient).
		examine().
		fails("stream", "no output within 2s")
	long := fakeprovider.Answer{Text: "1 2 3 4 5 6 7 8 9 10 11 12", Piece: 1, Pace: 90 * time.Millisecond}
	serving(t, failingAt(2, long)).
		with("timeouts", impatient).
		with("models", object{"coder": object{"tools": false}}).
		examine().
		lacks(rpc.CheckFail)
}

func TestAStreamThatIsHeldBackIsAWarning(t *testing.T) {
	provider := failingAt(
		2,
		fakeprovider.Answer{Text: "1 2 3 4 5 6 7 8 9 10 11 12 13 14", Piece: 1, Pace: 25 * time.Millisecond},
	)
	serving(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		whole := httptest.NewRecorder()
		provider.ServeHTTP(whole, r)
		_, _ = whole.Body.WriteTo(w)
	})).examine().warns("stream", "buffered")

	oneBody := fakeprovider.Reply{
		Body: `{"choices":[{"message":{"role":"assistant","content":"1 2"},"finish_reason":"stop"}]}`,
	}
	serving(t, failingAt(2, oneBody)).examine().warns("stream", "ignored the request to stream")
}

func TestWhatCountsAsBuffered(t *testing.T) {
	// arriving is pieces that come in groups, after a first wait and then at a pace, in milliseconds.
	arriving := func(pieces, group, first, pace int) (arrivals []time.Duration) {
		for i := range pieces {
			arrivals = append(arrivals, time.Duration(first+i/group*pace)*time.Millisecond)
		}
		return arrivals
	}
	for name, test := range map[string]struct {
		arrivals []time.Duration
		want     bool
	}{
		"all at the end":               {arriving(60, 60, 1500, 0), true},
		"a bufferful at a time":        {arriving(60, 20, 700, 500), true},
		"a short one, all at the end":  {arriving(4, 4, 400, 0), true},
		"a bufferful, then the rest":   {arriving(30, 28, 1100, 80), true},
		"steady":                       {arriving(60, 1, 500, 20), false},
		"long thought, then steady":    {arriving(60, 1, 20_000, 10), false},
		"long thought, then very fast": {arriving(60, 1, 3000, 3), false},
		"batched by the provider":      {arriving(60, 4, 500, 150), false},
		"instant":                      {arriving(60, 60, 3, 0), false},
		"two pieces":                   {arriving(2, 2, 900, 0), false},
	} {
		if got := isBuffered(test.arrivals); got != test.want {
			t.Errorf("%s: buffered = %v", name, got)
		}
	}
}

func TestTools(t *testing.T) {
	serving(t, failingAt(3, fakeprovider.Refusal{Status: 400, Message: "coder does not support tools"})).examine().
		fails("tools", "does not support tools", "providers.relay.models.coder.tools")
	serving(t, failingAt(3, fakeprovider.Answer{Text: "hello"})).examine().warns("tools", "made none")
	serving(t, failingAt(3, fakeprovider.Answer{Text: "Let me", Stop: llm.StopLimit})).
		examine().
		allWell().
		has("tools", rpc.CheckSkip)

	provider := healthy()
	serving(t, provider).
		with("models", object{"coder": object{"tools": false}}).
		examine().
		allWell().
		has("tools", rpc.CheckSkip)
	if provider.Count() != 3 {
		t.Errorf("%d calls for a model without tools", provider.Count())
	}
}

func TestRateLimits(t *testing.T) {
	announcing := func(unit string, limit, remaining int) *machine {
		provider := healthy()
		return serving(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Ratelimit-Limit-"+unit, fmt.Sprint(limit))
			w.Header().Set("X-Ratelimit-Remaining-"+unit, fmt.Sprint(remaining))
			w.Header().Set("X-Ratelimit-Reset-"+unit, "6s")
			provider.ServeHTTP(w, r)
		}))
	}
	announcing("Requests", 50, 47).examine().allWell().has("rateLimits", rpc.CheckOK, "47 of 50 requests")
	announcing("Requests", 50, 0).examine().warns("rateLimits", "used up")
	announcing("Requests", 50, 47).
		with("limits", object{"requestsPerMinute": 500}).
		examine().
		warns("rateLimits", "requestsPerMinute to 50")
	announcing("Tokens", 6000, 5900).examine().warns("rateLimits", "smaller than one request")
	announcing("Tokens", 80_000, 79_000).
		with("limits", object{"tokensPerMinute": 90_000}).
		examine().
		warns("rateLimits", "tokensPerMinute to 80000")
}

func TestWindows(t *testing.T) {
	stating := func(model string, window int) http.Handler {
		mux := only(healthy(), "/v1/chat/completions")
		mux.HandleFunc("/v1/models", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"data":[{"id":%q,"context_length":%d}]}`, model, window)
		})
		return mux
	}
	configured := func(model string, window int) object { return object{model: object{"contextWindow": window}} }
	serving(t, stating("coder", 32_768)).with("models", configured("coder", 128_000)).examine().
		fails("window", "128,000", "providers.relay.models.coder.contextWindow to 32768")
	serving(t, stating("coder", 32_768)).
		with("models", configured("coder", 32_768)).
		examine().
		allWell().
		has("window", rpc.CheckOK)
	serving(t, healthy()).with("models", configured("coder", 128_000)).examine().allWell().has("window", rpc.CheckSkip)

	const known = "claude-sonnet-4-6"
	serving(t, stating(known, 0)).
		calling("anthropic", known).
		with("models", configured(known, 9_000_000)).
		examine().
		warns("window", "catalogue")
	// What the provider states is kept and used, so the user need not set it.
	serving(t, stating(known, 8000)).calling("anthropic", known).examine().allWell().has("window", rpc.CheckOK)
}
