// Package records tests log, status, usage, report and /metrics on a real daemon.
package records

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/platform/paths"
	"github.com/belay-llm/belay/daemon/internal/records/journal"
	"github.com/belay-llm/belay/daemon/internal/records/usage"
	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

const (
	key    = "sk-dummy-0123456789abcdefghijklmnop"
	prompt = "Rename the private function frobnicateLedger everywhere."
	text   = "I have renamed the function in all four files, and the tests still pass as they did before."
)

var price = map[string]float64{"input": 3, "output": 15, "cacheRead": 0.3, "cacheWrite": 3.75}

// newBed routes "coding" to primary and then backup. Only the model "priced" has a price.
func newBed(t *testing.T, protocol llm.Protocol, primary, backup *fakeprovider.Provider) *testbed.Bed {
	provider := func(p *fakeprovider.Provider) map[string]any {
		return map[string]any{
			"protocol": protocol, "baseUrl": testbed.Listen(t, p), "apiKeyEnv": "DUMMY_KEY",
			"models": map[string]any{"priced": map[string]any{"price": price}},
		}
	}
	bed := testbed.New(t, map[string]any{
		"providers": map[string]any{"primary": provider(primary), "backup": provider(backup)},
		"routes":    map[string]any{"coding": []string{"primary/priced", "backup/priced"}},
		"retry":     map[string]any{"baseDelay": "1ms", "patience": "20s"},
	})
	bed.Env["DUMMY_KEY"] = key
	return bed
}

func playing(steps ...fakeprovider.Step) *fakeprovider.Provider {
	return fakeprovider.New(fakeprovider.Sequence(steps...))
}

func ask(t *testing.T, daemon *testbed.Daemon, request fakeprovider.Request) error {
	request.Conversation, request.Header = fakeprovider.Ask(prompt), http.Header{"X-Belay-Session": {"task-1"}}
	if request.Protocol == "" {
		request.Protocol = llm.Chat
	}
	_, err := daemon.Client().Send(t.Context(), request)
	return err
}

func mustAsk(t *testing.T, daemon *testbed.Daemon, request fakeprovider.Request) {
	t.Helper()
	if err := ask(t, daemon, request); err != nil {
		t.Fatal(err)
	}
}

func output(t *testing.T, bed *testbed.Bed, args ...string) string {
	t.Helper()
	result := bed.Run(args...)
	if result.Status != 0 {
		t.Fatalf("belay %s: %v", args, result)
	}
	return result.Stdout
}

func decoded[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return value
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func tokens(t rpc.Tally) llm.Usage {
	return llm.Usage{Input: t.Input, Output: t.Output, CacheRead: t.CacheRead, CacheWrite: t.CacheWrite}
}

func dollars(u llm.Usage) float64 {
	return (float64(u.Input)*price["input"] + float64(u.Output)*price["output"] +
		float64(u.CacheRead)*price["cacheRead"] + float64(u.CacheWrite)*price["cacheWrite"]) / 1e6
}

func TestUsageIsTheProvidersOwnCount(t *testing.T) {
	for _, protocol := range []llm.Protocol{llm.Chat, llm.Responses, llm.Anthropic, llm.Gemini} {
		t.Run(string(protocol), func(t *testing.T) {
			provider := fakeprovider.New(func(call *fakeprovider.Call) fakeprovider.Step {
				used := llm.Usage{Input: 1000 + call.Number, Output: 70 + call.Number, CacheRead: 50_000}
				if protocol == llm.Anthropic {
					used.CacheWrite = 900
				}
				return fakeprovider.Answer{Text: text, Usage: used}
			})
			bed := newBed(t, protocol, provider, playing(fakeprovider.Reset{}))
			daemon := bed.Serve()
			for _, client := range []llm.Protocol{llm.Chat, llm.Responses, llm.Anthropic} {
				mustAsk(t, daemon, fakeprovider.Request{Protocol: client, Model: "coding"})
				mustAsk(t, daemon, fakeprovider.Request{Protocol: client, Model: "coding", Whole: true})
			}
			report := decoded[rpc.UsageReport](t, output(t, bed, "usage", "--json"))
			for _, row := range []rpc.UsageRow{report.Total, report.Routes[0], report.Targets[0], report.Sessions[0]} {
				if billed := provider.Billed(); tokens(row.Spent) != billed || math.Abs(*row.Spent.Cost-dollars(billed)) > 1e-9 {
					t.Errorf(
						"%s: %+v at $%v, but the provider billed %+v at $%v",
						row.Name,
						row.Spent,
						*row.Spent.Cost,
						billed,
						dollars(billed),
					)
				}
				if row.Requests != 6 || row.Spent.Estimated != 0 || row.Wasted.Attempts != 0 {
					t.Errorf("%+v", row)
				}
			}
		})
	}
}

func TestBrokenAttemptsAreEstimatedAndEverythingSurvivesAKill(t *testing.T) {
	finished := llm.Usage{Input: 2000, Output: 30}
	primary := playing(
		fakeprovider.Answer{Text: text, Break: fakeprovider.Break{At: fakeprovider.InText}},
		fakeprovider.Answer{Text: text, Usage: finished},
	)
	bed := newBed(t, llm.Chat, primary, playing(fakeprovider.Answer{Text: text}))
	daemon := bed.Serve()
	mustAsk(t, daemon, fakeprovider.Request{Model: "coding"})
	mustAsk(t, daemon, fakeprovider.Request{Model: "backup/unpriced"})

	// Nothing here asks the daemon to write: it must do so by itself.
	state := paths.Under(bed.Home).State
	testbed.Await(t, "both requests to be on disk", func() bool {
		done, _ := journal.Query(state, rpc.JournalParams{Types: []rpc.EventType{rpc.EventDone}})
		return len(done) == 2 && usage.Open(state, nil).Report(rpc.UsageParams{}).Total.Requests == 2
	})
	before := output(t, bed, "usage", "--json")
	daemon.Kill()

	report := decoded[rpc.UsageReport](t, before)
	row := report.Targets[0]
	if row.Rescued != 1 || row.Wasted.Estimated != 1 || row.Spent.Estimated != 1 || row.Wasted.Input == 0 ||
		row.Wasted.Output == 0 ||
		row.Spent.Input-row.Wasted.Input != finished.Input ||
		row.Spent.Output-row.Wasted.Output != finished.Output {
		t.Errorf("%+v", row)
	}
	if unpriced := report.Targets[1].Spent; unpriced.Cost != nil || unpriced.Unpriced != 1 {
		t.Errorf("%+v", unpriced)
	}
	if after := output(t, bed, "usage", "--json"); after != before {
		t.Errorf("with no daemon:\n%s\nbefore:\n%s", after, before)
	}
	contains(t, output(t, bed, "usage"), "1 rescued", "~$0.00", "unknown", "task-1")
	contains(t, output(t, bed, "log"), "broke off its answer", "Rescued")

	bed.Serve()
	if after := output(t, bed, "usage", "--json"); after != before {
		t.Errorf("with a new daemon:\n%s\nbefore:\n%s", after, before)
	}
	status := decoded[rpc.Status](t, output(t, bed, "status", "--json"))
	if status.Spend.Today != *report.Total.Spent.Cost {
		t.Errorf("the new daemon has spent $%v", status.Spend.Today)
	}
}

func TestAFailoverShowsInLogStatusAndMetrics(t *testing.T) {
	primary := playing(fakeprovider.Refusal{Status: 429, Message: "Slow \x1b[2Jdown.", RetryAfter: 600 * time.Second})
	bed := newBed(t, llm.Chat, primary, playing(fakeprovider.Answer{Text: text}))
	follower := bed.Start(bed.Command("log", "--follow"))
	daemon := bed.Serve()
	mustAsk(t, daemon, fakeprovider.Request{Model: "coding"})

	for filter, want := range map[string][]string{
		"--since=5m":         {"attempt", "failover", "attempt", "done"},
		"--all":              {"started", "calling", "attempt", "failover", "calling", "attempt", "done"},
		"--session=task-1":   {"attempt", "failover", "attempt", "done"},
		"--class=rate_limit": {"attempt", "failover"},
		"--target=backup":    {"attempt", "done"},
		"--until=1h":         nil,
	} {
		var got []string
		for line := range strings.Lines(output(t, bed, "log", "--json", filter)) {
			if event := decoded[rpc.Event](t, line); event.Type != rpc.EventBreaker {
				got = append(got, string(event.Type))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("log %s shows %q, want %q", filter, got, want)
		}
	}
	testbed.Await(t, "the follower to show the end", func() bool { return strings.Contains(follower.Stdout(), "Rescued") })
	status := output(t, bed, "status")
	contains(t, follower.Stdout(), "primary/priced is rate limited (429); switching to backup/priced")
	contains(t, status, daemon.URL, "cooling for ", "rate_limit")
	if strings.Contains(follower.Stdout()+status, "\x1b") {
		t.Error("an escape sequence went to a pipe")
	}
	contains(t, scrape(t, daemon),
		`belay_attempts_total{class="rate_limit",target="primary/priced"} 1`,
		`belay_failovers_total{class="rate_limit",target="primary/priced"} 1`,
		`belay_target_state{state="cooling",target="primary/priced"} 1`,
		`belay_first_output_seconds_count{target="backup/priced"} 1`)
}

func scrape(t *testing.T, daemon *testbed.Daemon) string {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, daemon.URL+"/metrics", nil)
	request.Header.Set("Authorization", "Bearer "+testbed.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	return string(page)
}

func TestAReportOfARealFailure(t *testing.T) {
	primary := playing(fakeprovider.Refusal{
		Status: 401, Code: "invalid_api_key",
		Message: "The key " + key + " of org-Xy12345 (ann@example.test) cannot do: " + prompt,
	})
	backup := playing(fakeprovider.Answer{Text: "ok"})
	bed := newBed(t, llm.Chat, primary, backup)
	daemon := bed.Serve()
	if ask(t, daemon, fakeprovider.Request{Model: "primary/priced"}) == nil {
		t.Fatal("the request was answered")
	}
	result := decoded[rpc.ReportResult](t, output(t, bed, "report", "--json", "--compare", "backup/priced"))
	contains(
		t,
		result.Markdown,
		"**failed**",
		"Status: 401",
		"`invalid_api_key`",
		"Request id: `req_",
		"sk-d…mnop",
		"Host: `127.0.0.1:",
		"Result: answered",
	)
	for _, secret := range []string{key, "Xy12345", "ann@", "frobnicateLedger"} {
		if strings.Contains(result.Markdown, secret) {
			t.Errorf("the report holds %q:\n%s", secret, result.Markdown)
		}
	}
	if primary.Count() != 1 || backup.Count() != 1 {
		t.Errorf("%d and %d calls, want one each", primary.Count(), backup.Count())
	}
	contains(t, bed.Run("report", "--compare", "coding").Stderr, "name one, such as primary/priced")

	daemon.Kill()
	contains(t, output(t, bed, "report", result.Request), "Request id: `req_", "Next safe step")
}

func TestWithNoDaemonNothingIsStarted(t *testing.T) {
	bed := testbed.New(t, map[string]any{})
	for command, want := range map[string]struct {
		status int
		words  string
	}{
		"status":                    {3, "not running"},
		"status --json":             {3, "false"},
		"usage":                     {0, "No requests"},
		"log":                       {0, "no such events"},
		"report":                    {1, "no failure"},
		"log --since soon":          {1, "15m"},
		"log --class ratelimit":     {1, "rate_limit"},
		"log --since 1h --until 2h": {1, "swap"},
		"usage --by model":          {1, "target"},
		"usage --days 0":            {1, "at least 1"},
	} {
		if got := bed.Run(
			strings.Fields(command)...); got.Status != want.status ||
			!strings.Contains(got.Stdout+got.Stderr, want.words) {
			t.Errorf("belay %s: %v", command, got)
		}
	}
	if traces, _ := filepath.Glob(filepath.Join(paths.Under(bed.Home).State, "*")); len(traces) > 0 {
		t.Errorf("reading left %q", traces)
	}
}

func TestARestartDoesNotForgetTheSpendCap(t *testing.T) {
	provider := playing(fakeprovider.Answer{Text: text, Usage: llm.Usage{Input: 1_000_000, Output: 1}})
	bed := testbed.New(t, map[string]any{
		"providers": map[string]any{"p": map[string]any{
			"protocol":  llm.Chat,
			"baseUrl":   testbed.Listen(t, provider),
			"apiKeyEnv": "DUMMY_KEY",
			"models": map[string]any{
				"priced": map[string]any{"price": price},
				"free":   map[string]any{"price": map[string]int{"input": 0, "output": 0}},
			},
		}},
		"budget": map[string]any{"dailySpend": 2},
	})
	bed.Env["DUMMY_KEY"] = key
	daemon := bed.Serve()
	mustAsk(t, daemon, fakeprovider.Request{Model: "p/priced"})
	testbed.Await(
		t,
		"the spend to be on disk",
		func() bool { return usage.Open(paths.Under(bed.Home).State, nil).SpentToday() > 0 },
	)
	daemon.Kill()

	daemon = bed.Serve()
	for _, model := range []string{"p/priced", "p/unpriced"} {
		refusal, _ := errors.AsType[*fakeprovider.APIError](ask(t, daemon, fakeprovider.Request{Model: model}))
		if refusal == nil || refusal.Status != http.StatusPaymentRequired ||
			!strings.Contains(refusal.Error(), "budget.dailySpend") {
			t.Errorf("%s: %v", model, refusal)
		}
	}
	mustAsk(t, daemon, fakeprovider.Request{Model: "p/priced,p/free"})
	if provider.Count() != 2 {
		t.Errorf("%d calls, want one priced and one free", provider.Count())
	}
	contains(t, output(t, bed, "status"), "cap of $2.00 is reached")
	contains(t, output(t, bed, "usage"), "cap of $2.00 is reached")
	contains(t, output(t, bed, "report"), "budget.dailySpend", "Belay's own")
}

func TestAModelNewerThanTheCatalogueMeetsTheCapAtAnEstimatedPrice(t *testing.T) {
	provider := playing(fakeprovider.Answer{Text: text, Usage: llm.Usage{Input: 500_000, Output: 10}})
	account := map[string]any{"preset": "anthropic", "baseUrl": testbed.Listen(t, provider), "apiKeyEnv": "DUMMY_KEY"}
	bed := testbed.New(t, map[string]any{"providers": map[string]any{"p": account}, "budget.dailySpend": 1})
	bed.Env["DUMMY_KEY"] = key
	daemon, request := bed.Serve(), fakeprovider.Request{Model: "p/claude-opus-9-9"}
	mustAsk(t, daemon, request)
	if err := ask(t, daemon, request); err == nil || !strings.Contains(err.Error(), "budget.dailySpend") {
		t.Errorf("the second call gave %v", err)
	}
	contains(t, output(t, bed, "usage"), "~$2.00", "the price is an earlier model's")
	contains(t, output(t, bed, "log"), "estimated")
}
