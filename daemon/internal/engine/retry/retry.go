// Package retry decides, for one request, which target is called next, when,
// and when to give up. It does no I/O and reads no clock: it is told the time.
package retry

import (
	"time"

	"github.com/belay-llm/belay/policy"
	"github.com/belay-llm/belay/protocol/llm"
)

// Settings are the user's, from retry and stream.
type Settings struct {
	Backoff                   policy.Backoff
	Patience, MaxWait         time.Duration
	MaxRetries, MaxRecoveries int
}

// State is one request's attempts so far. Targets are known by their place in the route.
type State struct {
	settings            Settings
	Targets             []Target
	candidates          []policy.Candidate
	limits              policy.Limits
	retries, recoveries int
	// Troubled says that an attempt has ended without an answer.
	Troubled bool
}

// Target is one model of the route. Its owner sets the exported fields but Calls.
type Target struct {
	Outlook policy.Outlook
	// Out is for good, and OverCap while the day's spend leaves no room.
	Out, OverCap bool
	// Skipped and Forced are the user's doing.
	Skipped, Forced bool
	Calls           int

	// strikes counts failures of the classes that get only a few retries.
	waits, statedWaits, strikes, timeouts int
	notBefore                             time.Time
}

// TimeoutScale multiplies the target's time-outs, which double with each one that it has met.
func (t *Target) TimeoutScale() time.Duration { return 1 << min(t.timeouts, 10) }

// New starts a request on a route of some length.
func New(settings Settings, targets int, now time.Time) State {
	return State{
		settings: settings, Targets: make([]Target, targets), candidates: make([]policy.Candidate, targets),
		limits: policy.Limits{PatientUntil: now.Add(settings.Patience), GiveUpAt: now.Add(settings.MaxWait)},
	}
}

// Next picks the next attempt, or reports false when the request should give up.
func (s *State) Next(now time.Time, budgetLeft bool) (policy.Choice, bool) {
	if s.recoveries > s.settings.MaxRecoveries {
		return policy.Choice{}, false
	}
	s.limits.MayRetry = budgetLeft && s.retries < s.settings.MaxRetries
	choice, found := s.choose(now)
	if found {
		return choice, true
	}
	for i := range s.Targets {
		s.Targets[i].Skipped = false // nothing else is left
	}
	return s.choose(now)
}

func (s *State) choose(now time.Time) (policy.Choice, bool) {
	for i := range s.Targets {
		t := &s.Targets[i]
		c := policy.Candidate{Outlook: t.Outlook, NotBefore: t.notBefore}
		if t.Forced {
			c = policy.Candidate{Outlook: policy.Outlook{TurnAt: c.TurnAt, Busy: c.Busy}}
		}
		c.Out, c.Called = t.Out || t.OverCap || t.Skipped, t.Calls > 0
		s.candidates[i] = c
	}
	choice, found := policy.Choose(now, s.candidates, s.limits)
	if found && s.Targets[choice.Index].Forced {
		choice.Urgency = policy.Forced
	}
	return choice, found
}

// Begin counts a call.
func (s *State) Begin(index int) {
	t := &s.Targets[index]
	if t.Calls > 0 {
		s.retries++
	}
	t.Calls++
	t.Forced = false
}

// Setback is an attempt that ended without an answer.
type Setback struct {
	// Failure is nil if the attempt was stopped on purpose.
	Failure *llm.Failure
	// Output says that the provider had begun to answer, so that this is a break.
	Output bool
	// Repaired says that the request has been mended, and may pass now.
	Repaired bool
	// Luck, from 0 to 1, scales jitter.
	Luck float64
}

// Record takes in a setback, and decides whether, and when, its target is called again.
func (s *State) Record(index int, setback Setback, now time.Time) {
	if setback.Output || !s.Troubled {
		s.limits.PatientUntil = now.Add(s.settings.Patience)
	}
	if setback.Output {
		s.limits.GiveUpAt = now.Add(s.settings.MaxWait)
	}
	s.Troubled = true
	t, failure := &s.Targets[index], setback.Failure
	if failure == nil || setback.Repaired {
		return
	}
	allowed := policy.Handle(failure).Retries
	if allowed < s.settings.MaxRetries || allowed == 0 {
		t.strikes++
		t.Out = t.strikes > allowed
	}
	t.notBefore = now.Add(s.delay(t, failure, setback.Luck))
	if setback.Output {
		s.recoveries++
	}
	if failure.Class == llm.ClassTimeout {
		t.timeouts++
	}
	// The last recovery is too precious to wait for the target that has just broken.
	lastChance := setback.Output && s.recoveries > 1 && s.recoveries == s.settings.MaxRecoveries
	if failure.Class == llm.ClassTimeout || lastChance {
		s.limits.PatientUntil = now
	}
}

// delay is the wait before a target is called again. A rate limit's own wait is
// taken at its word for half the retries. Then backoff joins in, so that waits
// of a few milliseconds cannot spend them all.
func (s *State) delay(t *Target, failure *llm.Failure, luck float64) time.Duration {
	count, trusted := &t.waits, 0
	if failure.Class == llm.ClassRateLimit && failure.Wait > 0 {
		count, trusted = &t.statedWaits, s.settings.MaxRetries/2
	}
	*count++
	return s.settings.Backoff.Delay(*count-1-trusted, failure.Wait, luck)
}

// Woke gives back the time by which a wait ran past its end. The machine was
// asleep or frozen then, and a request must not wake to find its time spent.
func (s *State) Woke(due, now time.Time) {
	const ordinaryDelay = time.Second
	if late := now.Sub(due); late > ordinaryDelay {
		s.limits.GiveUpAt = s.limits.GiveUpAt.Add(late)
	}
}
