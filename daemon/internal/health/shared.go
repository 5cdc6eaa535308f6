package health

import (
	"time"

	"github.com/belay-llm/belay/policy"
	"github.com/belay-llm/belay/protocol/llm"
)

// Shared is what a team knows of a target. It is kept apart from what this
// machine has seen, whose troubles may be its own. A call must pass both.
type Shared struct {
	Health policy.Health
	Last   *llm.Failure
	// ProbeUntil is when the running probe is given up for lost, or zero if there is none.
	ProbeUntil time.Time
	Window     int
	// HealedAt, if set, is when a probe was answered. That also ends what this machine saw before.
	HealedAt time.Time
}

// SetShared replaces what the team knows of a subject.
func (l *Local) SetShared(subject Subject, shared Shared) {
	now := l.lock()
	defer l.unlock()
	r := l.records[subject]
	if r == nil {
		r = l.record(subject, now)
	}
	l.update(r, now, func() {
		r.shared = shared
		if !shared.HealedAt.IsZero() {
			r.succeed(shared.HealedAt, now)
		}
	})
	l.advanceAll(now)
	if !shared.ProbeUntil.IsZero() {
		time.AfterFunc(shared.ProbeUntil.Sub(now), func() { l.giveUpProbe(r, shared.ProbeUntil) })
	}
}

func (l *Local) giveUpProbe(r *record, until time.Time) {
	now := l.lock()
	defer l.unlock()
	if r.shared.ProbeUntil.Equal(until) {
		l.update(r, now, func() { r.shared.ProbeUntil = time.Time{} })
	}
}

// AdoptShared makes all that is shared this machine's own, for its calls to move on while the team is out of reach.
func (l *Local) AdoptShared() {
	now := l.lock()
	defer l.unlock()
	for _, r := range l.records {
		l.update(r, now, func() { r.health, r.last, r.shared = r.known(), r.latestFailure(now), Shared{} })
	}
}

// Forget is Reset for one subject.
func (l *Local) Forget(subject Subject) {
	l.reset(func(r *record) bool { return r.Subject == subject })
}

// known is the graver of the record's own health and the team's, part by part.
func (r *record) known() policy.Health {
	h, team := r.health, &r.shared.Health
	h.CoolUntil = latest(h.CoolUntil, team.CoolUntil)
	if !team.OpenedAt.IsZero() {
		h.Failures, h.FailedProbes = max(h.Failures, team.Failures), max(h.FailedProbes, team.FailedProbes)
		h.OpenedAt, h.RecoverAt = latest(h.OpenedAt, team.OpenedAt), latest(h.RecoverAt, team.RecoverAt)
		h.ProbeAt = latest(h.ProbeAt, team.ProbeAt)
	}
	if team.ParkedUntil.After(h.ParkedUntil) {
		h.ParkedAt, h.ParkedUntil = team.ParkedAt, team.ParkedUntil
	}
	return h
}

// outlook is the record as the holder of a permit sees it, or with nil as anyone else does.
func (r *record) outlook(now time.Time, holder *permit) policy.Outlook {
	h := r.known()
	return h.Outlook(now, (r.probe != nil && r.probe != holder) || !r.shared.ProbeUntil.IsZero())
}

// latestFailure prefers this machine's own, which has the provider's words.
func (r *record) latestFailure(now time.Time) *llm.Failure {
	troubled := func(h *policy.Health) bool { return h.NeedsProbe() || now.Before(h.CoolUntil) }
	heard := r.shared.Last
	if heard == nil || !troubled(&r.shared.Health) ||
		(r.last != nil && (r.last.Class == heard.Class || troubled(&r.health))) {
		return r.last
	}
	return heard
}

func (r *record) succeed(began, now time.Time) {
	r.health.Succeed(began)
	if r.health.OpenedAt.IsZero() {
		r.hangs = 0
	}
	if !r.health.NeedsProbe() && !now.Before(r.health.CoolUntil) {
		r.last, r.statedUntil = nil, time.Time{}
	}
}
