// Package retry decides, for one request, which target is called next, when,
// and when to give up. It does no I/O and reads no clock: it is told the time.
//
// Each target has its own allowance of time, retries and recoveries, so that
// another fallback takes nothing from those before it. Only what the user has
// capped is counted over the whole request.
package retry

import (
	"time"

	"github.com/belay-llm/belay/policy"
)

// Settings are those of retry and stream.
type Settings struct {
	Backoff                   policy.Backoff
	Patience, MaxWait         time.Duration
	MaxRetries, MaxRecoveries int
	// LongestProbe is how long a request with nowhere else to go waits for another's probe.
	LongestProbe time.Duration
	// RetriesCapped says that the user set MaxRetries, WaitCapped MaxWait, and BudgetCapped a retry budget.
	RetriesCapped, WaitCapped, BudgetCapped bool
}

// State is one request's attempts so far. Targets are known by their place in the route.
type State struct {
	Targets []Target
	// Stay is the target that comes first, which by default is the route's first.
	Stay int

	settings     Settings
	candidates   []policy.Candidate
	patientUntil time.Time
	// began is the start of the latest call, and chosenAt the time of the latest choice.
	began, chosenAt   time.Time
	retries, advances int
	// troubled says that an attempt has not answered, and stopped that no other may follow.
	troubled, stopped bool
	// settled says that a target gave a refused answer at each of its tries, so that it may well mean it.
	settled bool
	// doubted says that a target has refused the request for no reason, and the others are asked for a second opinion.
	doubted bool
}

// Health is what all requests know of a target.
type Health struct {
	policy.Outlook
	// StatedUntil is the end of a wait that the provider stated.
	StatedUntil time.Time
	// AnsweredAt is when it last answered any request.
	AnsweredAt time.Time
	// Hung says that its breaker is open because it hung.
	Hung bool
	// OverCap says that the day's spend leaves no room for a call.
	OverCap bool
}

// Target is one model of the route. Its owner sets the exported fields but Calls.
type Target struct {
	Health Health
	// Out is for good. Skipped and Forced are the user's doing.
	Out, Skipped, Forced bool
	Calls                int

	// deadline is when its maxWait ends, and spent says that the last call has been made.
	deadline time.Time
	spent    bool
	// notBefore is the end of its backoff, and statedUntil of the part that the provider asked for.
	notBefore, statedUntil time.Time
	// heldBack says that its wait is none of its own doing, and does not count toward its maxWait.
	heldBack bool
	// awaitedProbe is when the request began to wait for another's probe of it.
	awaitedProbe time.Time
	// insists says that its next call does not wait for the breaker.
	insists bool
	hung    bool
	// repaired says that the request was mended after its last call, and has yet to be put to it.
	repaired bool
	// strikes counts failures of the classes that get only a few retries.
	waits, statedWaits, strikes, breaks, timeouts int
	// kept counts its answers that were refused, but kept in reserve.
	kept int
}

// Budget is the session's, at one moment.
type Budget struct {
	Empty bool
	// RefillAt is when it has a retry again, or zero if that is not to be waited for.
	RefillAt time.Time
}

// New starts a request on a route of some length.
func New(settings Settings, targets int, now time.Time) State {
	s := State{settings: settings, Targets: make([]Target, targets), candidates: make([]policy.Candidate, targets)}
	s.renew(now)
	return s
}

// renew starts patience, and each target's maxWait, anew.
func (s *State) renew(now time.Time) {
	s.patientUntil, s.chosenAt = now.Add(s.settings.Patience), now
	for i := range s.Targets {
		t := &s.Targets[i]
		t.deadline, t.spent, t.notBefore = now.Add(s.settings.MaxWait), t.spent && t.hung, later(t.notBefore, now)
	}
}

// Begin counts a call.
func (s *State) Begin(index int, now time.Time) {
	t := &s.Targets[index]
	if t.Calls > 0 {
		s.retries++
	}
	s.stopClocks(now)
	t.Calls++
	t.Forced, t.Skipped, t.heldBack, t.awaitedProbe = false, false, false, time.Time{}
	s.began = now
}

// Stopped reports whether the request must end, however well its targets are.
func (s *State) Stopped() bool { return s.stopped }

// NeedsBudget reports whether the next retry depends on the session's budget.
// The default budget stops a request that would start retrying, never one that has.
func (s *State) NeedsBudget() bool { return s.settings.BudgetCapped || s.retries == 0 }

// TimeoutScale multiplies the target's time-outs, which double with each one that it has met.
func (t *Target) TimeoutScale() time.Duration { return 1 << min(t.timeouts, 10) }

// Woke gives back the time by which a wait ran past its end. The machine was
// asleep or frozen then, and a request must not wake to find its time spent.
func (s *State) Woke(due, now time.Time) {
	const ordinaryDelay = time.Second
	if late := now.Sub(due); late > ordinaryDelay {
		for i := range s.Targets {
			s.Targets[i].deadline = s.Targets[i].deadline.Add(late)
		}
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
