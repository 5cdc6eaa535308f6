package retry

import (
	"time"

	"github.com/belay-llm/belay/policy"
)

// Next picks the next attempt, or reports false when the request should give up.
func (s *State) Next(now time.Time, budget Budget) (policy.Choice, bool) {
	if s.stopped {
		return policy.Choice{}, false
	}
	// A target that hung comes after every other, and one that the user skipped after those.
	for _, admitted := range [...]rank{sound, hanging, skipped} {
		choice, found := s.choose(now, budget, admitted)
		if !found {
			continue
		}
		// The one call that a parked target may get comes last of all.
		if t := &s.Targets[choice.Index]; admitted == skipped || t.Forced || t.Health.ParkedAt.IsZero() {
			return choice, true
		}
	}
	return policy.Choice{}, false
}

type rank int

const (
	sound rank = iota
	hanging
	skipped
)

func (t *Target) rank() rank {
	switch {
	case t.Skipped:
		return skipped
	case (t.hung || t.Health.Hung) && !t.Forced:
		return hanging
	}
	return sound
}

// at is the target at a place in this request's order of preference.
func (s *State) at(place int) int {
	switch {
	case place == 0:
		return s.Stay
	case place <= s.Stay:
		return place - 1
	}
	return place
}

func (s *State) choose(now time.Time, budget Budget, admitted rank) (policy.Choice, bool) {
	// Deadlines are each target's own, so policy.Choose is given one that none of them reaches.
	limits := policy.Limits{PatientUntil: s.patientUntil, GiveUpAt: now.AddDate(1, 0, 0), MayRetry: true}
	for place := range s.Targets {
		t := &s.Targets[s.at(place)]
		c := s.candidate(t, now, budget)
		if t.rank() > admitted {
			c.Out, t.heldBack = true, true
		}
		s.candidates[place] = c
	}
	choice, found := policy.Choose(now, s.candidates, limits)
	if !found {
		return choice, false
	}
	probing := s.candidates[choice.Index].Probing
	choice.Index = s.at(choice.Index)
	t := &s.Targets[choice.Index]
	if probing {
		choice.JoinAt = t.deadline // the probe's end wakes the request sooner
	}
	const shortestQueue = 250 * time.Millisecond
	if leave := later(t.deadline, now.Add(shortestQueue)); leave.Before(choice.LeaveAt) {
		choice.LeaveAt = leave
	}
	if t.Forced || t.last {
		choice.Urgency = policy.Forced
	}
	return choice, true
}

// candidate is a target as policy.Choose must see it.
func (s *State) candidate(t *Target, now time.Time, budget Budget) policy.Candidate {
	c := policy.Candidate{Outlook: t.Health.Outlook, Called: t.Calls > 0, NotBefore: t.notBefore}
	end := later(t.deadline, now)
	stated := later(t.statedUntil, t.Health.StatedUntil)
	// An outage may end just in time, so backoff and the breaker make way for a last call at the deadline.
	t.last = later(c.NotBefore, c.ReadyAt).After(end) || (c.Probing && !now.Before(t.deadline))
	switch {
	case t.Forced:
		c.Outlook, c.NotBefore = policy.Outlook{TurnAt: c.TurnAt, Busy: c.Busy}, now
	case t.last && stated.After(end):
		c.Out = c.ParkedAt.IsZero()
	case t.last:
		c.NotBefore, c.ReadyAt, c.Probing = end, time.Time{}, false
	}
	if c.Called && budget.Empty && s.NeedsBudget() {
		const longestRefill = time.Minute
		c.Out = c.Out || budget.RefillAt.IsZero() || budget.RefillAt.After(later(end, now.Add(longestRefill)))
		c.NotBefore, t.heldBack = later(c.NotBefore, budget.RefillAt), true
	}
	queuedTooLong := c.TurnAt.After(end) || (c.Busy && !now.Before(t.deadline))
	if queuedTooLong || s.exhausted(t) || (s.doubted && (c.Called || !t.ready(now))) {
		c.Out = true
	}
	return c
}

// exhausted reports a target that the request has no more calls for.
func (s *State) exhausted(t *Target) bool {
	if t.Out || t.Health.OverCap || t.spent || t.breaks > s.settings.MaxRecoveries {
		return true
	}
	if s.settings.RetriesCapped {
		return t.Calls > 0 && s.retries >= s.settings.MaxRetries
	}
	// The default backoff reaches maxWait sooner. This ends one that the user made very short.
	return t.waits+t.statedWaits > 2*s.settings.MaxRetries
}

// ready reports whether nothing is against a call at once.
func (t *Target) ready(now time.Time) bool {
	h := &t.Health
	waiting := later(t.notBefore, later(h.ReadyAt, h.TurnAt)).After(now)
	return !waiting && !h.Shunned && !h.Probing && !h.Busy && h.ParkedAt.IsZero()
}

// Ready reports whether the request could move to a target at once, and expect an answer.
func (s *State) Ready(index int, now time.Time) bool {
	t := &s.Targets[index]
	return t.rank() == sound && !s.exhausted(t) && t.ready(now)
}
