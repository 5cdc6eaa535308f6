package retry

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/belay-llm/belay/policy"
	"github.com/belay-llm/belay/protocol/llm"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func defaults() Settings {
	return Settings{
		Backoff:  policy.Backoff{Base: 500 * time.Millisecond, Max: 32 * time.Second, Factor: 2},
		Patience: 2 * time.Second, MaxWait: 270 * time.Second, MaxRetries: 12, MaxRecoveries: 3,
		LongestProbe: 30 * time.Second,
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

func broke(advanced bool) step {
	return step{Setback: Setback{Failure: &llm.Failure{Class: llm.ClassStreamCut}, Output: true, Advanced: advanced}}
}

var (
	answers    = step{}
	away       = fails(llm.ClassServer, 0)
	slowlyAway = step{away.Setback, 20 * time.Second}
	garbage    = fails(llm.ClassBadResponse, 0)
	badKey     = fails(llm.ClassAuth, 0)
	invalid    = fails(llm.ClassInvalidRequest, 0)
	filtered   = fails(llm.ClassContentFilter, 0)
	noReason   = step{Setback: Setback{Failure: &llm.Failure{Class: llm.ClassInvalidRequest, Unexplained: true}}}
	hangs      = step{Setback{Failure: &llm.Failure{Class: llm.ClassTimeout}, Hung: true}, 3 * time.Minute}
	cuts       = broke(false)
	advances   = broke(true)
	mended     = step{Setback: Setback{Failure: &llm.Failure{Class: llm.ClassUnsupported}, Repaired: true}}
)

func limited(wait time.Duration) step { return fails(llm.ClassRateLimit, wait) }

func times(n int, repeated, last step) []step {
	return append(slices.Repeat([]step{repeated}, n), last)
}

// route has each target's steps, of which the last repeats.
type route [][]step

// play runs a request to its end, and tells its calls as "a@0s b@1.5s", with "fails" if it gives up.
func play(settings Settings, targets route) string {
	s, now := New(settings, len(targets), epoch), epoch
	var story []string
	for len(story) < 10_000 {
		choice, found := s.Next(now, Budget{})
		if !found {
			return strings.Join(append(story, "fails"), " ")
		}
		now = choice.JoinAt
		steps := targets[choice.Index]
		next := steps[min(s.Targets[choice.Index].Calls, len(steps)-1)]
		story = append(story, fmt.Sprintf("%c@%s", 'a'+choice.Index, now.Sub(epoch)))
		s.Begin(choice.Index, now)
		if next == answers {
			break
		}
		if next.Hung {
			next.takes *= s.Targets[choice.Index].TimeoutScale()
		}
		now = now.Add(next.takes)
		s.Record(choice.Index, next.Setback, now)
		refusal := s.Judge(choice.Index, next.Failure, now)
		if refusal == Final {
			return strings.Join(append(story, "fails"), " ")
		}
	}
	return strings.Join(story, " ")
}

func TestWhoIsCalledWhen(t *testing.T) {
	jittered := limited(2 * time.Second)
	jittered.Luck = 1
	for name, c := range map[string]struct {
		route  route
		change func(*Settings)
		want   string
	}{
		"a blip stays":                {route: route{{away, answers}, {answers}}, want: "a@0s a@500ms"},
		"an outage outlasts patience": {route: route{{away}, {answers}}, want: "a@0s a@500ms a@1.5s b@1.5s"},
		"a long wait moves on":        {route: route{{limited(time.Minute)}, {answers}}, want: "a@0s b@0s"},
		"a wait as long as patience stays, whatever its jitter": {
			route: route{{jittered, answers}, {answers}}, change: func(s *Settings) { s.Backoff.Jitter = 0.25 },
			want: "a@0s a@2.5s",
		},
		"garbage has three strikes": {route: route{{garbage}}, want: "a@0s a@500ms a@1.5s fails"},
		"a bad key has one":         {route: route{{badKey}}, want: "a@0s fails"},
		"a repair needs no wait":    {route: route{{mended, answers}, {answers}}, want: "a@0s a@0s"},

		"the last call is at maxWait": {
			route: route{{away}}, change: func(s *Settings) { s.MaxWait = 5 * time.Second },
			want: "a@0s a@500ms a@1.5s a@3.5s a@5s fails",
		},
		"a stated wait beyond it ends the request": {route: route{{limited(200 * time.Second)}}, want: "a@0s a@3m20s fails"},
		"no maxWait is one call each": {
			route: route{{away}, {away}}, change: func(s *Settings) { s.MaxWait = 0 }, want: "a@0s b@0s fails",
		},
		"the user's maxRetries caps the whole request": {
			route: route{{away}, {away}, {away}}, change: func(s *Settings) { s.MaxRetries, s.RetriesCapped = 3, true },
			want: "a@0s a@500ms a@1.5s b@1.5s b@2s c@2s fails",
		},

		"a hang uses patience up":       {route: route{{hangs}, {answers}}, want: "a@0s b@3m0s"},
		"a target that hung comes last": {route: route{{hangs}, {away, away, answers}}, want: "a@0s b@3m0s b@3m0.5s b@3m1.5s"},
		"but it does come":              {route: route{{hangs, answers}, {badKey}}, want: "a@0s b@3m0s a@3m0.5s"},
		"hangs are not held against others": {
			route: route{{hangs}, {hangs}, {away, answers}}, want: "a@0s b@3m0s c@6m0s c@6m0.5s",
		},
		"a lone target hangs twice": {route: route{{hangs}}, want: "a@0s a@3m0.5s fails"},
		"also if the first hang outlasts maxWait": {
			route: route{{limited(2 * time.Minute), hangs, answers}}, want: "a@0s a@2m0s a@5m0.5s",
		},
		"unless the user has set that": {
			route:  route{{limited(2 * time.Minute), hangs, answers}},
			change: func(s *Settings) { s.WaitCapped = true }, want: "a@0s a@2m0s fails",
		},

		"recoveries run out":         {route: route{{cuts}}, want: "a@0s a@500ms a@1.5s a@3.5s fails"},
		"on each target by itself":   {route: route{{cuts}, {cuts}, {answers}}, change: oneRecovery, want: "a@0s a@500ms b@500ms b@1s c@1s"},
		"an advance gives them back": {route: route{times(4, advances, answers)}, change: oneRecovery, want: "a@0s a@500ms a@1s a@1.5s a@2s"},
		"an outage spends none":      {route: route{{cuts, away, away, answers}}, change: oneRecovery, want: "a@0s a@500ms a@1.5s a@3.5s"},
		"no recoveries means never":  {route: route{{advances}, {answers}}, change: func(s *Settings) { s.MaxRecoveries = 0 }, want: "a@0s fails"},

		"the client's mistake is final":        {route: route{{invalid}, {answers}}, want: "a@0s fails"},
		"also from the first that can serve":   {route: route{{badKey}, {invalid}, {answers}}, want: "a@0s b@0s fails"},
		"but not from a fallback":              {route: route{{limited(time.Minute), answers}, {invalid}}, want: "a@0s b@0s a@1m0s"},
		"a safety filter is always final":      {route: route{{limited(time.Minute), answers}, {filtered}, {answers}}, want: "a@0s b@0s fails"},
		"a 400 with no reason asks the others": {route: route{{noReason}, {invalid}, {answers}}, want: "a@0s b@0s c@0s"},
		"even one that needs a repair first":   {route: route{{noReason}, {mended, answers}}, want: "a@0s b@0s b@0s"},
		"once each":                            {route: route{{noReason}, {away, answers}, {noReason}}, want: "a@0s b@0s c@0s fails"},
	} {
		settings := defaults()
		if c.change != nil {
			c.change(&settings)
		}
		if got := play(settings, c.route); got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func oneRecovery(s *Settings) { s.MaxRecoveries = 1 }

func TestAHopelessRequestEndsAfterABoundedNumberOfCalls(t *testing.T) {
	noBackoff := defaults()
	noBackoff.Backoff.Base = 0
	for name, c := range map[string]struct {
		settings Settings
		each     step
		most     int
	}{
		"an outage":                 {defaults(), away, 15},
		"an outage with no backoff": {noBackoff, away, 25},
		"waits of a millisecond":    {defaults(), limited(time.Millisecond), 21},
		"an answer with no end":     {defaults(), advances, mostAdvances + 4},
	} {
		story := play(c.settings, route{{c.each}, {c.each}, {c.each}})
		if !strings.HasSuffix(story, "fails") || strings.Count(story, "a@") > c.most || strings.Count(story, "c@") > c.most {
			t.Errorf("%s: %s", name, story)
		}
	}
}

func TestAddingATargetNeverLosesARequestThatSurvived(t *testing.T) {
	faults := []step{
		away, away, slowlyAway, garbage, badKey, invalid, noReason, hangs, cuts, advances, mended,
		limited(time.Second), limited(100 * time.Second), limited(time.Hour), answers,
	}
	steps := rapid.Custom(func(t *rapid.T) (steps []step) {
		for range rapid.IntRange(1, 4).Draw(t, "spells") {
			length := rapid.SampledFrom([]int{1, 1, 2, 3, 8, 14}).Draw(t, "length")
			steps = append(steps, slices.Repeat([]step{rapid.SampledFrom(faults).Draw(t, "fault")}, length)...)
		}
		return append(steps, rapid.SampledFrom([]step{answers, away}).Draw(t, "last"))
	})
	survived := 0
	for seed := range 20_000 {
		targets := route(rapid.SliceOfN(steps, 2, 5).Example(seed))
		shorter := play(defaults(), targets[:len(targets)-1])
		if strings.HasSuffix(shorter, "fails") {
			continue
		}
		survived++
		if longer := play(defaults(), targets); strings.HasSuffix(longer, "fails") {
			t.Fatalf("seed %d:\n%s\nbut with one more target:\n%s", seed, shorter, longer)
		}
	}
	if survived < 5000 {
		t.Errorf("only %d requests survived on the shorter route", survived)
	}
}

func TestASpentBudget(t *testing.T) {
	inAMinute := Budget{Empty: true, RefillAt: epoch.Add(time.Minute)}
	for name, c := range map[string]struct {
		budget  Budget
		calls   int
		capped  bool
		waitFor time.Duration // 0 if it gives up
	}{
		"stops a session in which nothing works":  {budget: Budget{Empty: true}, calls: 1},
		"holds one that works":                    {budget: inAMinute, calls: 1, waitFor: time.Minute},
		"but not for an hour":                     {budget: Budget{Empty: true, RefillAt: epoch.Add(time.Hour)}, calls: 1},
		"by default lets a request go on":         {budget: Budget{Empty: true}, calls: 2, waitFor: time.Second},
		"but not if the user has set that budget": {budget: Budget{Empty: true}, calls: 2, capped: true},
	} {
		settings := defaults()
		settings.BudgetCapped, settings.MaxWait = c.capped, 10*time.Second
		s := New(settings, 1, epoch)
		for range c.calls {
			s.Begin(0, epoch)
			s.Record(0, away.Setback, epoch)
		}
		choice, found := s.Next(epoch, c.budget)
		if found != (c.waitFor > 0) || (found && choice.JoinAt.Sub(epoch) != c.waitFor) {
			t.Errorf("%s: got %+v, %v", name, choice, found)
		}
	}
}

func TestAWaitForASlotEndsOnlyAtAMaxWaitThatTheUserSet(t *testing.T) {
	for _, capped := range []bool{false, true} {
		settings := defaults()
		settings.WaitCapped = capped
		s, now := New(settings, 1, epoch), epoch.Add(time.Hour)
		s.Targets[0].Health.Busy = true
		if choice, _ := s.Next(epoch, Budget{}); choice.LeaveAt.Before(now) != capped {
			t.Errorf("capped %t: it leaves the queue after %s", capped, choice.LeaveAt.Sub(epoch))
		}
		if _, found := s.Next(now, Budget{}); found == capped {
			t.Errorf("capped %t: after an hour, it waits on: %t", capped, found)
		}
		s.Targets[0].Health.Busy = false
		s.Begin(0, now)
		s.Record(0, away.Setback, now)
		if _, found := s.Next(now, Budget{}); found == capped {
			t.Errorf("capped %t: it retries: %t", capped, found)
		}
	}
}

func TestATargetThatAnswersOthersIsNotGivenUpAfterAFewCalls(t *testing.T) {
	for name, c := range map[string]struct {
		answersOthers, capped bool
		calls                 int
	}{
		"it answers others":    {answersOthers: true, calls: 12},
		"it answers nobody":    {calls: 1},
		"the user set maxWait": {answersOthers: true, capped: true, calls: 1},
	} {
		settings := defaults()
		settings.WaitCapped = c.capped
		s := New(settings, 1, epoch)
		for now, found := epoch, true; found; _, found = s.Next(now, Budget{}) {
			now = now.Add(settings.MaxWait)
			if c.answersOthers {
				s.Targets[0].Health.AnsweredAt = now.Add(-time.Second)
			}
			s.Targets[0].heldBack = false
			s.Begin(0, now)
			s.Record(0, away.Setback, now)
		}
		if calls := s.Targets[0].Calls; calls != c.calls {
			t.Errorf("%s: %d calls", name, calls)
		}
	}
}

func TestAProbeThatHangsHoldsOthersOnlySoLong(t *testing.T) {
	s := New(defaults(), 1, epoch)
	s.Targets[0].Health.Probing = true
	for _, c := range []struct {
		now, joins time.Duration
		urgency    policy.Urgency
	}{
		{0, 30 * time.Second, policy.LastResort},
		{10 * time.Second, 30 * time.Second, policy.LastResort},
		{30 * time.Second, 30 * time.Second, policy.Forced},
	} {
		choice, found := s.Next(epoch.Add(c.now), Budget{})
		if !found || choice.JoinAt.Sub(epoch) != c.joins || choice.Urgency != c.urgency {
			t.Errorf("at %s: got %+v, %t", c.now, choice, found)
		}
	}
}

func TestATargetThatAnswersQuicklyNoLongerCountsAsHung(t *testing.T) {
	s := New(defaults(), 2, epoch)
	s.Targets[0].Health.Hung, s.Targets[1].Health.Hung = true, true
	for i, next := range []step{hangs, away} {
		s.Begin(i, epoch)
		s.Record(i, next.Setback, epoch)
	}
	if choice, _ := s.Next(epoch, Budget{}); choice.Index != 1 {
		t.Errorf("got %+v", choice)
	}
}

func TestAParkedTargetIsTheLastHope(t *testing.T) {
	parked := func(ago time.Duration) policy.Outlook { return policy.Outlook{ParkedAt: epoch.Add(-ago)} }
	for name, c := range map[string]struct {
		health Health
		called bool
	}{
		"parked a while ago":   {Health{Outlook: parked(2 * time.Minute)}, true},
		"parked just now":      {Health{Outlook: parked(time.Second)}, false},
		"with a time to reset": {Health{Outlook: parked(2 * time.Minute), StatedUntil: epoch.Add(time.Hour)}, false},
	} {
		s := New(defaults(), 2, epoch)
		s.Targets[0].Health = c.health
		s.Begin(1, epoch)
		s.Record(1, badKey.Setback, epoch)
		if choice, found := s.Next(epoch, Budget{}); found != c.called || choice.Index != 0 {
			t.Errorf("%s: got %+v, %t", name, choice, found)
		}
		s.Begin(0, epoch)
		s.Record(0, away.Setback, epoch)
		if _, found := s.Next(epoch, Budget{}); found {
			t.Errorf("%s: it was called twice", name)
		}
	}
}

func TestTimeAsleepIsNotHeldAgainstARequest(t *testing.T) {
	s, woke := New(defaults(), 1, epoch), epoch.Add(time.Hour)
	s.Woke(epoch.Add(time.Second), woke)
	s.Begin(0, woke)
	s.Record(0, away.Setback, woke)
	if _, found := s.Next(woke, Budget{}); !found {
		t.Error("it gave up on waking")
	}
}
