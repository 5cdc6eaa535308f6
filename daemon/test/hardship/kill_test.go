//go:build unix

package hardship

import (
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/platform/paths"
	"github.com/belay-llm/belay/daemon/internal/records/journal"
	"github.com/belay-llm/belay/daemon/internal/records/usage"
	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
	"github.com/belay-llm/belay/protocol/rpc"
)

// finished waits for the journal to hold at least so many answered requests, and returns them.
func finished(t *testing.T, bed *testbed.Bed, least int) (done []rpc.Event) {
	testbed.Await(t, "the journal", func() bool {
		var err error
		done, err = journal.Query(
			paths.Under(bed.Home).State,
			rpc.JournalParams{Types: []rpc.EventType{rpc.EventDone}, Limit: 20_000},
		)
		if err != nil {
			t.Fatal(err)
		}
		return len(done) >= least
	})
	return done
}

// stored counts the requests in the journal and in the totals.
func stored(t *testing.T, bed *testbed.Bed) (journaled, counted int) {
	ledger := usage.Open(paths.Under(bed.Home).State, func(warning string) { t.Error(warning) })
	return len(finished(t, bed, 0)), ledger.Report(rpc.UsageParams{}).Total.Requests
}

func TestKill9AtAnyMomentLeavesEverythingWhole(t *testing.T) {
	t.Parallel()
	const rounds, agents = 5, 4
	// Each refusal changes what is remembered, so that health is being saved all the time too.
	refusing := playing(fakeprovider.Refusal{Status: http.StatusTooManyRequests, RetryAfter: time.Hour})
	bed := testbed.New(t, settings(t, refusing, playing(answer)))
	delete(bed.Env, "BELAY_TOKEN")

	var token string
	late := 0
	for round := range rounds {
		starting := bed.Start(bed.Command("serve"))
		time.Sleep(rand.N(30 * time.Millisecond))
		starting.Kill()

		journaled, counted := stored(t, bed)
		daemon := bed.Serve()
		client := daemon.Client()
		if client.Token = strings.TrimSpace(succeed(t, bed, "token")); round > 0 && client.Token != token {
			t.Error("the local token changed")
		}
		token = client.Token
		answered, old := workUntilKilled(t, daemon, client, agents)

		nowJournaled, nowCounted := stored(t, bed)
		for _, gained := range []int{nowJournaled - journaled, nowCounted - counted} {
			if gained < 0 || gained > answered+agents {
				t.Fatalf(
					"after %d answers, the journal went from %d to %d and the totals from %d to %d",
					answered,
					journaled,
					nowJournaled,
					counted,
					nowCounted,
				)
			}
		}
		if min(nowJournaled-journaled, nowCounted-counted) < old {
			late++
		}
		if said := daemon.Stderr(); strings.Contains(said, "set aside") {
			t.Error(said)
		}
	}
	// A busy disk can hold one save up. A daemon that saves too late does so every time.
	if late > rounds/2 {
		t.Errorf("%d of %d kills lost requests that were older than a second", late, rounds)
	}
	bed.Serve()
	if status := succeed(t, bed, "status"); !strings.Contains(status, "a/model-") {
		t.Errorf("no cooldown survived:\n%s", status)
	}
	if aside, _ := filepath.Glob(filepath.Join(paths.Under(bed.Home).State, "*.damaged-*")); aside != nil {
		t.Errorf("damaged: %v", aside)
	}
}

// workUntilKilled returns how many turns were answered, and how many of them over a second before the kill.
func workUntilKilled(t *testing.T, daemon *testbed.Daemon, client fakeprovider.Client, agents int) (answered, old int) {
	var mu sync.Mutex
	var answers []time.Time
	var working sync.WaitGroup
	for range agents {
		working.Go(func() {
			for ; ; time.Sleep(20 * time.Millisecond) {
				if _, err := ask(t, client, "a/model-"+strconv.Itoa(rand.IntN(1e6))+",b/m"); err != nil {
					return
				}
				mu.Lock()
				answers = append(answers, time.Now())
				mu.Unlock()
			}
		})
	}
	testbed.Await(t, "an answer", func() bool {
		mu.Lock()
		defer mu.Unlock()
		return len(answers) > 0
	})
	time.Sleep(1100*time.Millisecond + rand.N(500*time.Millisecond))
	killed := time.Now()
	daemon.Kill()
	working.Wait()
	for _, at := range answers {
		if killed.Sub(at) > time.Second {
			old++
		}
	}
	return len(answers), old
}
