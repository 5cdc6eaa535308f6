package team

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/belay-llm/belay/daemon/internal/health"
	"github.com/belay-llm/belay/policy"
	"github.com/belay-llm/belay/protocol/llm"
)

// lesson is what a lane last passed on to the local board.
type lesson struct {
	taught   bool
	taughtAt time.Time
	revision float64
	healing  float64
	// coolUntil is kept for a server that loses it. untold marks one that was met without a link.
	coolUntil time.Time
	untold    bool
}

func (s *session) hear(l *link, item *news) {
	if item.Kind == "health" {
		s.teach(l, item.Account, item.Target, &item.Health, false)
		return
	}
	var forgotten []health.Subject
	s.teaching.Lock()
	defer s.teaching.Unlock()
	s.mu.Lock()
	switch a := s.accounts[item.Account]; {
	case a == nil || s.detached:
	case item.Kind == "turn" && a.lanes[item.Target] != nil:
		a.lanes[item.Target].wake()
	case item.Kind == "lost":
		a.restore()
	case item.Kind == "reset" && item.Member != s.member:
		forgotten = a.forget(item.Target)
	}
	s.mu.Unlock()
	for _, subject := range forgotten {
		s.local.Forget(subject)
	}
}

// teach passes a target's health on to the local board, unless it knows that or better. again overrules the first.
func (s *session) teach(from *link, account, target string, state *teamHealth, again bool) {
	s.teaching.Lock()
	defer s.teaching.Unlock()
	if s.detached || from.ctx.Err() != nil {
		return
	}
	subjects, shared := s.accept(account, target, state, again)
	for _, subject := range subjects {
		s.local.SetShared(subject, shared)
	}
}

func (s *session) accept(account, target string, state *teamHealth, again bool) ([]health.Subject, health.Shared) {
	now := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.accounts[account]
	if a == nil || a.lanes[target] == nil {
		return nil, health.Shared{}
	}
	l := a.lanes[target]
	// Messages pass each other only for a moment. After that, a lower revision is a server that was emptied.
	overtaken := state.Revision < l.revision && now.Sub(l.taughtAt) < askAgain
	if l.taught && (overtaken || (state.Revision == l.revision && !again)) {
		return nil, health.Shared{}
	}
	shared := state.shared(now, s.options.Timing.Lease)
	if state.Healing == l.healing {
		shared.HealedAt = time.Time{}
	}
	l.taught, l.taughtAt, l.revision, l.healing = true, now, state.Revision, state.Healing
	if !l.untold && state.Revision > 0 {
		l.coolUntil = shared.Health.CoolUntil
	}
	return slices.Clone(l.subjects), shared
}

// shared restates the team's health on this machine's clock, within bounds.
func (t *teamHealth) shared(now time.Time, lease time.Duration) health.Shared {
	moment := func(offset *millis, most time.Duration) time.Time {
		if offset == nil {
			return time.Time{}
		}
		return now.Add(min(offset.duration(), most))
	}
	h := policy.Health{Failures: count(t.Failures), CoolUntil: moment(t.CoolUntil, longestWait)}
	if t.OpenedAt != nil {
		h.OpenedAt, h.RecoverAt, h.ProbeAt = moment(
			t.OpenedAt,
			0,
		), moment(
			t.RecoverAt,
			longestWait,
		), moment(
			t.ProbeAt,
			longestWait,
		)
		h.FailedProbes = count(t.FailedProbes)
	}
	if t.ParkedAt != nil && t.ParkedUntil != nil {
		h.ParkedAt, h.ParkedUntil = moment(t.ParkedAt, 0), moment(t.ParkedUntil, longestWait)
	}
	shared := health.Shared{Health: h, Last: t.failure(), Window: count(t.Window), HealedAt: moment(t.HealedAt, 0)}
	if until := moment(t.ProbeUntil, lease); until.After(now) {
		shared.ProbeUntil = until
	}
	return shared
}

// failure tells another machine's in Belay's own words, since the provider's never go into Redis.
func (t *teamHealth) failure() *llm.Failure {
	failure := &llm.Failure{Class: llm.Class(t.Class), Status: errorStatus(count(t.Status))}
	if policy.Handle(failure).Memory == policy.Forgotten {
		failure.Class, failure.Status = llm.ClassServer, http.StatusBadGateway
	}
	what := "failing"
	switch failure.Class {
	case llm.ClassRateLimit:
		what = "at its rate limit"
	case llm.ClassQuota:
		what = "out of quota or credit"
	case llm.ClassOverloaded:
		what = "overloaded"
	}
	failure.Message = fmt.Sprintf(
		"A machine that shares this key found the provider %s (%s, status %d).",
		what,
		failure.Class,
		failure.Status,
	)
	return failure
}

// inherit leaves the local board to go on from what the team knew.
func (s *session) inherit() {
	s.teaching.Lock()
	defer s.teaching.Unlock()
	if s.detached {
		return
	}
	s.mu.Lock()
	for _, a := range s.accounts {
		for _, l := range a.lanes {
			l.taught, l.placed, l.refusedAt = false, false, time.Time{}
		}
	}
	s.mu.Unlock()
	s.local.AdoptShared()
}

// detach ends the session's teaching, so that another can take over.
func (s *session) detach() {
	s.teaching.Lock()
	defer s.teaching.Unlock()
	s.detached = true
	s.local.AdoptShared()
}

// recallCooldowns reports those that were met without a link, or all to a server that has lost them.
func (a *account) recallCooldowns(all bool) {
	for _, l := range a.lanes {
		if wait := time.Until(l.coolUntil); wait > 0 && (all || l.untold) {
			a.add(report{Target: l.target, Failure: &setback{
				Class: string(
					llm.ClassRateLimit,
				),
				Status: http.StatusTooManyRequests,
				Memory: memories[policy.Cooldown],
				Wait:   inMillis(wait),
			}})
		}
		l.untold = false
	}
}

// forget drops what is kept of one target, or with "" of all, and returns their subjects.
func (a *account) forget(target string) (subjects []health.Subject) {
	for _, l := range a.lanes {
		if target == "" || target == l.target {
			l.taught, l.coolUntil, l.untold, l.refusedAt = false, time.Time{}, false, time.Time{}
			l.wake()
			subjects = append(subjects, l.subjects...)
		}
	}
	return subjects
}
