package health

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay-llm/belay/policy"
	"github.com/belay-llm/belay/protocol/llm"
)

func claimOf(target, key string) *Claim {
	return &Claim{
		Subject:  Subject{Target: target, Key: key, Revision: "r"},
		Provider: "p",
		Breaker:  policy.Breaker{Failures: 1, Recovery: time.Hour},
	}
}

func failOnce(t *testing.T, board Board, claim *Claim, failure llm.Failure) {
	board.Admit(t.Context(), claim, policy.Polite, time.Now()).Close(Outcome{Failure: &failure})
}

func TestHealthOutlivesADaemonThatSaysNoGoodbye(t *testing.T) {
	file := filepath.Join(t.TempDir(), "health.json")
	synctest.Test(t, func(t *testing.T) {
		first := NewLocal(Options{File: file})
		failOnce(
			t,
			first,
			claimOf("p/cooling", "k"),
			llm.Failure{Class: llm.ClassRateLimit, Status: 429, Message: "Slow.", Wait: 5 * time.Minute},
		)
		failOnce(t, first, claimOf("p/open", "k"), llm.Failure{Class: llm.ClassServer, Status: 500})
		failOnce(t, first, claimOf("p/parked", "k"), llm.Failure{Class: llm.ClassAuth, Status: 401})
		time.Sleep(time.Minute)

		second := NewLocal(Options{File: file})
		view := second.Look(claimOf("p/cooling", "k"))
		if time.Until(view.ReadyAt) != 4*time.Minute || view.Last.Message != "Slow." {
			t.Errorf("got %+v", view)
		}
		if !second.Look(claimOf("p/open", "k")).Shunned || second.Look(claimOf("p/parked", "k")).ParkedAt.IsZero() {
			t.Error("a breaker or a parked target was forgotten")
		}
		if view := second.Look(claimOf("p/parked", "another key")); view != (View{}) {
			t.Errorf("another key inherited %+v", view)
		}
	})
}

func TestAClockSetBackDoesNotLengthenAStoredWait(t *testing.T) {
	file := filepath.Join(t.TempDir(), "health.json")
	stored, err := os.ReadFile("testdata/health-v1.json")
	if err != nil || os.WriteFile(file, stored, 0o600) != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) { // virtual time begins in 2000, long before the file was saved
		view := NewLocal(Options{File: file}).Look(claimOf("p/m", "k"))
		if time.Until(view.ReadyAt) != 90*time.Second || view.Last.Status != 429 {
			t.Errorf("got %+v", view)
		}
	})
}

func TestADamagedFileIsSetAsideWithAWarning(t *testing.T) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "health.json"), []byte(`{"version":1,"targ`), 0o600); err != nil {
		t.Fatal(err)
	}
	var warnings []string
	NewLocal(Options{File: filepath.Join(folder, "health.json"), Warn: func(w string) { warnings = append(warnings, w) }})
	if aside, _ := filepath.Glob(filepath.Join(folder, "health.json?*")); len(warnings) != 1 || len(aside) != 1 {
		t.Fatalf("warned %q, and kept %q", warnings, aside)
	}
}

func TestTimeAsleepCountsTowardACooldown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		board, ahead := NewLocal(Options{}), time.Duration(0)
		board.wall = func(now time.Time) time.Time { return now.Add(ahead) }
		failOnce(t, board, claimOf("p/m", "k"), llm.Failure{Class: llm.ClassRateLimit, Wait: time.Hour})
		for _, step := range []struct {
			what       string
			jump, left time.Duration
		}{
			{"a clock that is corrected a little", 2 * time.Second, time.Hour},
			{"a sleep", 50 * time.Minute, 10 * time.Minute},
			{"no further sleep", 0, 10 * time.Minute},
			{"a clock that is set back", -time.Hour, 10 * time.Minute},
		} {
			ahead += step.jump
			if left := time.Until(board.Look(claimOf("p/m", "k")).ReadyAt); left != step.left {
				t.Errorf("%s leaves %s", step.what, left)
			}
		}
	})
}
