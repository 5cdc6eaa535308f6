package retry

import (
	"cmp"
	"time"

	"github.com/belay-llm/belay/policy"
)

// Next picks the next attempt, or reports false when the request should give up.
func (s *State) Next(now time.Time, budget Budget) (policy.Choice, bool) {
	if s.stopped {
		return policy.Choice{}, false
	}
	s.stopClocks(now)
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
	return s.lastHope(now, budget)
}

// stopClocks gives the targets that were held back the time since the last choice.
func (s *State) stopClocks(now time.Time) {
	for i := range s.Targets {
		if t := &s.Targets[i]; t.heldBack {
			t.deadline = t.deadline.Add(max(0, now.Sub(later(s.chosenAt, t.notBefore))))
		}
	}
	s.chosenAt = now
}

// lastHope is one call to a target that was parked some time ago, before the request gives up: the user may have paid.
func (s *State) lastHope(now time.Time, budget Budget) (policy.Choice, bool) {
	const longEnough = time.Minute
	for i := range s.Targets {
		t := &s.Targets[i]
		c := s.candidate(t, now, budget)
		stale := !c.ParkedAt.IsZero() && now.Sub(c.ParkedAt) >= longEnough && !t.Health.StatedUntil.After(now)
		if stale && !c.Called && !c.Out && !c.Busy && !c.TurnAt.After(now) {
			leave := now.Add(shortestQueue)
			return policy.Choice{Index: i, Urgency: policy.Forced, JoinAt: now, ReadyAt: now, LeaveAt: leave}, true
		}
	}
	return policy.Choice{}, false
}

const shortestQueue = 250 * time.Millisecond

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
	case (t.hung || t.Health.Hung && t.Calls == 0) && !t.Forced:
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
		c, outranked := s.candidate(t, now, budget), t.rank() > admitted
		t.heldBack = outranked || s.awaitsBudget(t, budget) || s.awaitsSlot(t)
		c.Out = c.Out || outranked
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
		t.awaitedProbe = cmp.Or(t.awaitedProbe, now)
		choice.JoinAt = s.probeDue(t) // the probe's end wakes the request sooner
	}
	if leave := later(t.deadline, now.Add(shortestQueue)); leave.Before(choice.LeaveAt) && !s.awaitsSlot(t) {
		choice.LeaveAt = leave
	}
	// A queue may form between this choice and the call.
	t.heldBack = t.heldBack || !s.settings.WaitCapped && !choice.JoinAt.After(now)
	if t.Forced || t.insists {
		choice.Urgency = policy.Forced
	}
	return choice, true
}

// candidate is a target as policy.Choose must see it.
func (s *State) candidate(t *Target, now time.Time, budget Budget) policy.Candidate {
	c := policy.Candidate{Outlook: t.Health.Outlook, Called: t.Calls > 0, NotBefore: t.notBefore}
	end := later(t.deadline, now)
	stated := later(t.statedUntil, t.Health.StatedUntil)
	if !c.Probing {
		t.awaitedProbe = time.Time{}
	}
	// An outage may end just in time, so backoff and the breaker make way for a last call at the deadline.
	last := later(c.NotBefore, c.ReadyAt).After(end)
	t.insists = last || c.Probing && !now.Before(s.probeDue(t))
	switch {
	case t.Forced:
		c.Outlook, c.NotBefore = policy.Outlook{TurnAt: c.TurnAt, Busy: c.Busy}, now
	case last && stated.After(end):
		c.Out = c.ParkedAt.IsZero()
	case last:
		c.NotBefore, c.ReadyAt, c.Probing = end, time.Time{}, false
	case t.insists:
		c.Probing = false
	}
	if s.awaitsBudget(t, budget) {
		const longestRefill = time.Minute
		c.Out = c.Out || budget.RefillAt.IsZero() || budget.RefillAt.After(later(end, now.Add(longestRefill)))
		c.NotBefore = later(c.NotBefore, budget.RefillAt)
	}
	queuedTooLong := c.TurnAt.After(end) || (c.Busy && !s.awaitsSlot(t) && !now.Before(t.deadline))
	hasNoOpinion := s.doubted && (c.Called && !t.repaired || !t.ready(now))
	if queuedTooLong || s.exhausted(t) || hasNoOpinion {
		c.Out = true
	}
	return c
}

// probeDue is when the request stops waiting for another's probe, which may hang, and calls for itself.
func (s *State) probeDue(t *Target) time.Time {
	due := t.awaitedProbe.Add(s.settings.LongestProbe)
	if t.awaitedProbe.IsZero() || due.After(t.deadline) {
		return t.deadline
	}
	return due
}

// awaitsSlot reports a wait behind other calls, which says nothing against the target.
func (s *State) awaitsSlot(t *Target) bool { return t.Health.Busy && !s.settings.WaitCapped }

func (s *State) awaitsBudget(t *Target, budget Budget) bool {
	return t.Calls > 0 && budget.Empty && s.NeedsBudget()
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
