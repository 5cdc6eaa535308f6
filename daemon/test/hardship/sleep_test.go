//go:build unix

package hardship

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/platform/paths"
	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
)

// A stopped process is a laptop asleep whose timers count the time: on waking, all of them are overdue.
func TestATurnOutlivesASleepThatIsLongerThanItsLimits(t *testing.T) {
	t.Parallel()
	const maxWait, nap = 4 * time.Second, 6 * time.Second
	stalled := answer
	stalled.Break = fakeprovider.Break{At: fakeprovider.InText, By: fakeprovider.Stall}
	// What a request is doing when the lid closes. None of its connections survives.
	doing := map[string]fakeprovider.Step{
		"backing-off": fakeprovider.Refusal{Status: http.StatusServiceUnavailable, RetryAfter: 2 * time.Second},
		"waiting":     fakeprovider.Silence{},
		"streaming":   stalled,
	}
	var met sync.Map
	provider := fakeprovider.New(func(call *fakeprovider.Call) fakeprovider.Step {
		if _, again := met.LoadOrStore(call.Model, true); again {
			return answer
		}
		return doing[call.Model]
	})
	config := settings(t, provider)
	config["retry"] = object{"baseDelay": "10ms", "maxWait": maxWait.String()}
	config["timeouts"] = object{"firstOutput": "2s", "idle": "2s"}
	daemon := testbed.New(t, config).Serve()

	var turns sync.WaitGroup
	for name := range doing {
		turns.Go(func() {
			if got, err := ask(t, daemon.Client(), "a/"+name); err != nil || got.Text != answer.Text {
				t.Errorf("%s: got %q, %v", name, got.Text, err)
			}
		})
	}
	testbed.Await(t, "every turn to be under way", func() bool {
		return provider.Count() >= len(doing) && strings.Contains(daemon.Stderr(), "backing-off")
	})
	daemon.Signal(syscall.SIGSTOP)
	time.Sleep(nap)
	daemon.Signal(syscall.SIGCONT)
	turns.Wait()
}

// A test may not set the clock, so it moves the dates in what a daemon has stored.
func TestAClockThatJumpedBetweenTwoDaemons(t *testing.T) {
	for name, c := range map[string]struct {
		storedIn string
		calls    int
	}{
		"set back, a cooldown holds, and is no longer": {"2099", 1},
		"set ahead, a cooldown is over":                {"2001", 2},
	} {
		t.Run(name, func(t *testing.T) {
			primary := playing(fakeprovider.Refusal{Status: http.StatusTooManyRequests, RetryAfter: 10 * time.Minute}, answer)
			bed := testbed.New(t, settings(t, primary, playing(answer)))
			daemon := bed.Serve()
			expectAnswer(t, daemon.Client(), "main")
			daemon.Signal(syscall.SIGTERM)
			daemon.Wait()
			moveDates(t, paths.Under(bed.Home).State, c.storedIn)

			daemon = bed.Serve()
			expectAnswer(t, daemon.Client(), "main")
			if primary.Count() != c.calls {
				t.Errorf("the primary got %d calls", primary.Count())
			}
			if status := succeed(t, bed, "status", "--json"); strings.Contains(status, `"2099-`) {
				t.Errorf("something waits for the old clock: %s", status)
			}
			if done := len(finished(t, bed, 2)); done != 2 {
				t.Errorf("the journal has %d of 2 requests", done)
			}
		})
	}
}

func moveDates(t *testing.T, state, year string) {
	segments, _ := filepath.Glob(filepath.Join(state, "journal", "*.jsonl"))
	for _, path := range append(segments, filepath.Join(state, "health.json")) {
		content, err := os.ReadFile(path)
		if err == nil {
			err = os.WriteFile(
				path,
				regexp.MustCompile(`"\d{4}-\d\d-\d\dT`).ReplaceAll(content, []byte(`"`+year+"-06-01T")),
				0o600,
			)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}
