package health

import (
	"cmp"
	"strings"
	"time"

	"github.com/belay-llm/belay/protocol/rpc"
)

// Statuses describes each target with the key that it was last used with.
// current says which revisions of providers' settings are still in force.
func (l *Local) Statuses(current func(Subject) bool) map[string]rpc.TargetStatus {
	now := l.lock()
	defer l.unlock()
	latest := map[string]*record{}
	for subject, r := range l.records {
		if other := latest[r.Target]; !r.unlisted && current(subject) && (other == nil || r.usedAt.After(other.usedAt)) {
			latest[r.Target] = r
		}
	}
	statuses := make(map[string]rpc.TargetStatus, len(latest))
	for target, r := range latest {
		statuses[target] = r.status(now)
	}
	return statuses
}

func (r *record) status(now time.Time) rpc.TargetStatus {
	h := r.known()
	status := rpc.TargetStatus{
		Target: r.Target, State: rpc.StateReady,
		Failures: h.Failures, Running: r.running - r.reserved, Queued: r.queued + r.reserved,
		Window: cmp.Or(r.window.Size(now), r.shared.Window),
	}
	if last := r.latestFailure(now); last != nil {
		status.Class, status.Message = string(last.Class), last.Message
	}
	var until time.Time
	switch {
	case r.outlook(now, nil).Probing:
		status.State = rpc.StateProbing
	case !h.ParkedAt.IsZero():
		status.State, until = rpc.StateParked, latest(h.ParkedUntil, r.statedUntil)
	case now.Before(h.CoolUntil):
		status.State, until = rpc.StateCooling, h.CoolUntil
	case !h.OpenedAt.IsZero():
		status.State, until = rpc.StateOpen, h.RecoverAt
	}
	if until.After(now) {
		status.Until = onWallClock(until, now)
	}
	return status
}

// onWallClock restates a monotonic moment by the wall clock as it reads now.
func onWallClock(moment, now time.Time) time.Time { return now.Round(0).Add(moment.Sub(now)) }

// Unlist leaves a provider's targets, or with "" all, out of Statuses until
// they are next asked for. Their keys have changed, so what is known may be of the old ones.
func (l *Local) Unlist(provider string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.records {
		r.unlisted = r.unlisted || r.of(provider)
	}
	l.saver.Soon()
}

// of reports whether name is the record's target or its provider. "" names all.
func (r *record) of(name string) bool {
	return name == "" || r.Target == name || strings.HasPrefix(r.Target, name+"/")
}
