package retry

import (
	"math"
	"time"

	"github.com/belay-llm/belay/policy"
	"github.com/belay-llm/belay/protocol/llm"
)

// mostAdvances ends an answer that gains a little on every call, and never finishes.
const mostAdvances = 50

// Setback is an attempt that ended without an answer.
type Setback struct {
	// Failure is nil if the attempt was stopped on purpose.
	Failure *llm.Failure
	// Output says that the provider had begun to answer, so that this is a break.
	// Advanced says that the client has more of the answer than before.
	Output, Advanced bool
	// Hung says that the failure came of a long silence.
	Hung bool
	// Repaired says that the request has been mended, and may pass now.
	Repaired bool
	// InHand says that there is an answer that will do, if no target does better. Kept says that it is this one.
	InHand, Kept bool
	// Luck, from 0 to 1, scales jitter.
	Luck float64
}

// Record takes in a setback, and decides whether, and when, its target is called again.
func (s *State) Record(index int, setback Setback, now time.Time) {
	t, failure := &s.Targets[index], setback.Failure
	if !s.troubled {
		s.troubled, s.patientUntil = true, now.Add(s.settings.Patience)
	}
	if setback.Output {
		s.renew(now)
	} else if t.Calls > 0 {
		s.excuseOthers(t, setback.Hung, now)
	}
	if setback.Advanced && s.advances < mostAdvances {
		s.advance(t)
	}
	t.repaired = setback.Repaired
	if failure == nil || setback.Repaired {
		return
	}

	if allowed := policy.Handle(failure).Retries; allowed < math.MaxInt {
		t.strikes++
		t.Out = t.strikes > allowed
	}
	if setback.Kept && failure.Class == llm.ClassBadResponse {
		t.kept++
		s.settled = s.settled || t.Out && t.kept == t.strikes
	}
	if setback.InHand && s.settled {
		s.hurry(now)
	}
	if setback.Output {
		t.breaks++
		s.stopped = s.settings.MaxRecoveries == 0
	}
	t.hung = setback.Hung
	if t.hung {
		t.timeouts++
		s.patientUntil = now
	}
	// One hang can take most of the default maxWait, and tells little. So it is the second that ends a target.
	if t.hung && t.timeouts == 1 && !s.settings.WaitCapped && !setback.Output {
		t.deadline = t.deadline.Add(now.Sub(s.began))
	}
	// A request that others' waits have left few calls may only be unlucky, if the target answers those others.
	if !s.began.Before(t.deadline) && t.Calls < s.settings.MaxRetries && !s.settings.WaitCapped && !s.settled {
		t.deadline = later(t.deadline, t.Health.AnsweredAt.Add(s.settings.MaxWait))
	}
	overdue := !s.began.Before(t.deadline) || (t.hung && !now.Before(t.deadline))
	t.spent = overdue && !setback.Output
	s.backOff(t, failure, setback.Luck, now)
}

// excuseOthers stops the other targets' clocks for as long as they waited for this one's call.
func (s *State) excuseOthers(called *Target, hung bool, now time.Time) {
	for i := range s.Targets {
		t, from := &s.Targets[i], s.began
		if !hung {
			from = later(from, t.notBefore)
		}
		if t != called && !t.heldBack {
			t.deadline = t.deadline.Add(max(0, now.Sub(from)))
		}
	}
}

// hurry keeps a request from waiting out an outage for a better answer than the one that it has.
func (s *State) hurry(now time.Time) {
	const longestWait = 5 * time.Second
	for i := range s.Targets {
		if t := &s.Targets[i]; t.deadline.Sub(now) > longestWait {
			t.deadline = now.Add(longestWait)
		}
	}
}

func (s *State) advance(by *Target) {
	s.advances++
	by.waits, by.statedWaits = 0, 0
	for i := range s.Targets {
		s.Targets[i].breaks, s.Targets[i].spent = 0, false
	}
}

// backOff sets the wait before a target is called again. A rate limit's own wait
// is taken at its word for half of MaxRetries. Then backoff joins in, so that
// waits of a few milliseconds cannot spend every retry.
func (s *State) backOff(t *Target, failure *llm.Failure, luck float64, now time.Time) {
	count, trusted := &t.waits, 0
	if failure.Class == llm.ClassRateLimit && failure.Wait > 0 {
		count, trusted = &t.statedWaits, s.settings.MaxRetries/2
	}
	earlier := *count - trusted
	*count++
	t.statedUntil = now.Add(failure.Wait)
	t.notBefore = now.Add(s.settings.Backoff.Delay(earlier, failure.Wait, luck))
	// Jitter must not push a stated wait past patience, and the request off its prompt cache.
	unjittered := now.Add(s.settings.Backoff.Delay(earlier, failure.Wait, 0))
	if failure.Wait > 0 && !unjittered.After(s.patientUntil) {
		s.patientUntil = later(s.patientUntil, t.notBefore)
	}
}

// Refusal is what a failure of the request itself leads to.
type Refusal int

// The refusals.
const (
	// NotRefused is any other failure.
	NotRefused Refusal = iota
	// Final goes to the client at once.
	Final
	// Doubted goes to the client unless another target, asked once, answers.
	Doubted
	// Local says nothing of the other targets, such as a fallback's 400 for a request that was not written for it.
	Local
)

// Judge says how far a recorded failure speaks for the whole route.
func (s *State) Judge(index int, failure *llm.Failure, now time.Time) Refusal {
	switch {
	case !policy.Handle(failure).Final:
		return NotRefused
	case failure.Class == llm.ClassContentFilter:
		return Final
	case s.doubted || s.anotherMayAnswer(index, now):
		return Local
	case failure.Unexplained:
		s.doubted = true
		return Doubted
	}
	return Final
}

// anotherMayAnswer reports whether a target that is preferred, or has taken the request before, is still in play.
func (s *State) anotherMayAnswer(index int, now time.Time) bool {
	for i := range s.Targets {
		c := s.candidate(&s.Targets[i], now, Budget{})
		if (i < index || c.Called) && !c.Out && c.ParkedAt.IsZero() {
			return true
		}
	}
	return false
}
