package team

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/belay-llm/belay/daemon/internal/health"
	"github.com/belay-llm/belay/protocol/rpc"
)

func (s *session) status() *rpc.TeamStatus {
	if s.current() == nil {
		s.want()
	}
	s.exchangeAll(request{Survey: true})
	s.mu.Lock()
	defer s.mu.Unlock()
	status := &rpc.TeamStatus{Connected: s.working() != nil, Keys: []rpc.TeamKey{}}
	switch {
	case s.link == nil:
		status.Error = s.problem
	case !status.Connected:
		status.Error = s.link.trouble().sentence(s.settings.Load())
	}
	for _, a := range s.accounts {
		if f := a.today(time.Now()); status.Connected && f.members+f.calls > 0 {
			status.Keys = append(status.Keys, rpc.TeamKey{
				Provider: a.provider, Members: f.members, Running: f.running, CallsToday: f.calls, SpentToday: f.spent,
			})
		}
	}
	slices.SortFunc(status.Keys, func(a, b rpc.TeamKey) int {
		return cmp.Or(cmp.Compare(a.Provider, b.Provider), cmp.Compare(b.CallsToday, a.CallsToday))
	})
	return status
}

// reset has the team forget a target, a provider's targets or all, and returns how many it had anything on.
func (s *session) reset(name string) int {
	provider, model, single := strings.Cut(name, "/")
	var total atomic.Int64
	s.each(func(a *account) {
		target := ""
		if single {
			target = fingerprint(a.id, model)
		}
		s.mu.Lock()
		l, chosen := s.working(), name == "" || a.serves(provider)
		if chosen {
			a.forget(target)
		}
		if chosen && l != nil {
			a.enqueue(report{Kind: reportReset, Target: target})
		}
		s.mu.Unlock()
		if !chosen || l == nil {
			return
		}
		if answer, err := a.exchange(l, &request{}); err == nil {
			total.Add(int64(count(answer.Reset)))
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		a.flush()
	})
	return int(total.Load())
}

// serves reports whether a provider of this machine's uses the account. Several may.
func (a *account) serves(provider string) bool {
	for _, q := range a.queues {
		if slices.ContainsFunc(q.subjects, func(s health.Subject) bool { return strings.HasPrefix(s.Target, provider+"/") }) {
			return true
		}
	}
	return false
}
