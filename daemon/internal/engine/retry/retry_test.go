package retry

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/belay-llm/belay/policy"
	"github.com/belay-llm/belay/protocol/llm"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func defaults() Settings {
	return Settings{
		Backoff:  policy.Backoff{Base: 500 * time.Millisecond, Max: 32 * time.Second, Factor: 2},
		Patience: 2 * time.Second, MaxWait: 270 * time.Second, MaxRetries: 12, MaxRecoveries: 3,
	}
}

// step is how a call ends, and after how long. The zero value is an answer.
type step struct {
	Setback
	takes time.Duration
}

func fails(class llm.Class, wait time.Duration) step {
	return step{Setback: Setback{Failure: &llm.Failure{Class: class, Wait: wait}}}
}

var (
	answers = step{}
	away    = fails(llm.ClassServer, 0)
	garbage = fails(llm.ClassBadResponse, 0)
	badKey  = fails(llm.ClassAuth, 0)
	hangs   = step{fails(llm.ClassTimeout, 0).Setback, 3 * time.Minute}
	cuts    = step{Setback: Setback{Failure: &llm.Failure{Class: llm.ClassStreamCut}, Output: true}}
	mended  = step{Setback: Setback{Failure: &llm.Failure{Class: llm.ClassUnsupported}, Repaired: true}}
)

// route has each target's steps, of which the last repeats.
type route [][]step

// play runs a request to its end, and tells its calls as "a@0s b@1.5s", with "fails" if it gives up.
func play(settings Settings, targets route) string {
	s, now := New(settings, len(targets), epoch), epoch
	var story []string
	for len(story) < 1000 {
		choice, found := s.Next(now, true)
		if !found {
			return strings.Join(append(story, "fails"), " ")
		}
		now = choice.JoinAt
		steps := targets[choice.Index]
		next := steps[min(s.Targets[choice.Index].Calls, len(steps)-1)]
		story = append(story, fmt.Sprintf("%c@%s", 'a'+choice.Index, now.Sub(epoch)))
		s.Begin(choice.Index)
		if next == answers {
			break
		}
		now = now.Add(next.takes)
		s.Record(choice.Index, next.Setback, now)
	}
	return strings.Join(story, " ")
}

func TestWhoIsCalledWhen(t *testing.T) {
	for name, c := range map[string]struct {
		route route
		want  string
	}{
		"a blip stays":                {route{{away, answers}, {answers}}, "a@0s a@500ms"},
		"an outage outlasts patience": {route{{away}, {answers}}, "a@0s a@500ms a@1.5s b@1.5s"},
		"a long wait moves on":        {route{{fails(llm.ClassRateLimit, time.Minute)}, {answers}}, "a@0s b@0s"},
		"a hang uses patience up":     {route{{hangs}, {answers}}, "a@0s b@3m0s"},
		"garbage has three strikes":   {route{{garbage}}, "a@0s a@500ms a@1.5s fails"},
		"a bad key has one":           {route{{badKey}}, "a@0s fails"},
		"a repair needs no wait":      {route{{mended, answers}, {answers}}, "a@0s a@0s"},
		"recoveries run out":          {route{{cuts}}, "a@0s a@500ms a@1.5s a@3.5s fails"},
	} {
		if got := play(defaults(), c.route); got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestTimeAsleepIsNotHeldAgainstARequest(t *testing.T) {
	s := New(defaults(), 1, epoch)
	s.Begin(0)
	s.Record(0, away.Setback, epoch)
	woke := epoch.Add(time.Hour)
	s.Woke(epoch.Add(time.Second), woke)
	if _, found := s.Next(woke, true); !found {
		t.Error("it gave up on waking")
	}
}
