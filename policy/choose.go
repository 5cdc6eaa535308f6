package policy

import "time"

// Outlook is when a target could take a call.
type Outlook struct {
	// ReadyAt is the end of a cooldown, or the next probe of last resort.
	ReadyAt time.Time
	// TurnAt is when its rate limits are expected to reach this request.
	TurnAt time.Time
	// ParkedAt is zero unless the target is parked.
	ParkedAt time.Time
	// Shunned is an open breaker that requests with somewhere else to go pass by.
	Shunned bool
	// Probing and Busy are waits of unknown length: for another's probe, and for a slot.
	Probing, Busy bool
}

// Candidate is one target of a route, as one request sees it.
type Candidate struct {
	Outlook
	// Out is a target that cannot serve this request.
	Out bool
	// Called is a target that the request has called, and NotBefore the end of its backoff there.
	Called    bool
	NotBefore time.Time
}

// Limits are how long, and whether, a request may keep trying.
type Limits struct {
	PatientUntil time.Time
	GiveUpAt     time.Time
	MayRetry     bool
}

// Urgency is what a request may overrule to make its call.
type Urgency uint8

// The degrees of urgency.
const (
	// Polite overrules nothing.
	Polite Urgency = iota
	// LastResort may probe an open breaker before its recovery time.
	LastResort
	// Forced overrules everything that is remembered, but no limit.
	Forced
)

// Choice is a request's next step.
type Choice struct {
	Index   int
	Urgency Urgency
	// JoinAt is when to join the target's queue. Until then the choice may change.
	JoinAt time.Time
	// ReadyAt is when the call is expected to start, or zero if that is not known.
	ReadyAt time.Time
	// LeaveAt is when to leave the queue and choose again.
	LeaveAt time.Time
}

// reconsider is how often a request that waits in one queue looks at the others.
const reconsider = 250 * time.Millisecond

// Choose picks the next attempt. It reports false when the request should give up.
func Choose(now time.Time, route []Candidate, limits Limits) (Choice, bool) {
	patientUntil := later(now, limits.PatientUntil)
	preferred, soonest, options := -1, -1, 0
	for i, c := range route {
		if !c.viable(now, limits) {
			continue
		}
		options++
		inTime := !c.readyAt(now).After(patientUntil) && (!c.Busy || now.Before(patientUntil))
		if preferred < 0 && inTime && !c.Shunned && !c.Probing {
			preferred = i
		}
		if soonest < 0 || c.before(route[soonest], now) {
			soonest = i
		}
	}
	choice := Choice{Index: preferred, LeaveAt: limits.GiveUpAt}
	switch {
	case options == 0:
		return hopefulCall(now, route, limits)
	case preferred < 0:
		choice.Index, choice.Urgency = soonest, LastResort
	}

	chosen := route[choice.Index]
	choice.JoinAt = later(now, later(chosen.ReadyAt, chosen.NotBefore))
	if chosen.Probing {
		choice.JoinAt = limits.GiveUpAt // the probe's end wakes the request sooner
	} else if !chosen.Busy {
		choice.ReadyAt = chosen.readyAt(now)
	}
	leave := later(limits.PatientUntil, chosen.readyAt(now).Add(reconsider))
	if options > 1 && leave.Before(choice.LeaveAt) {
		choice.LeaveAt = leave
	}
	choice.LeaveAt = later(choice.LeaveAt, now.Add(reconsider))
	return choice, true
}

func (c Candidate) readyAt(now time.Time) time.Time {
	return later(later(now, c.NotBefore), later(c.ReadyAt, c.TurnAt))
}

func (c Candidate) viable(now time.Time, limits Limits) bool {
	if c.Out || !c.ParkedAt.IsZero() || (c.Called && !limits.MayRetry) {
		return false
	}
	// However long the others took to fail, a target that can be asked at once for the first time is asked.
	ready := c.readyAt(now)
	return ready.Before(limits.GiveUpAt) || (!c.Called && !c.Busy && !c.Probing && !ready.After(now))
}

func (c Candidate) before(other Candidate, now time.Time) bool {
	if c.Probing != other.Probing {
		return other.Probing
	}
	if order := c.readyAt(now).Compare(other.readyAt(now)); order != 0 {
		return order < 0
	}
	return other.Shunned && !c.Shunned
}

// hopefulCall gives a request that has made no call one to a parked target,
// since the user may have paid. Taking the one parked longest tries each in turn.
func hopefulCall(now time.Time, route []Candidate, limits Limits) (Choice, bool) {
	oldest := -1
	for i, c := range route {
		if c.Called {
			return Choice{}, false
		}
		if !c.Out && !c.ParkedAt.IsZero() && (oldest < 0 || c.ParkedAt.Before(route[oldest].ParkedAt)) {
			oldest = i
		}
	}
	choice := Choice{Index: oldest, Urgency: Forced, JoinAt: now, ReadyAt: now, LeaveAt: limits.GiveUpAt}
	return choice, oldest >= 0 && !now.After(limits.GiveUpAt)
}
